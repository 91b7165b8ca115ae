from lib_nc.webui.clips import script  # the module only: the host registers every Script class that it finds here


class CalibratedVideo(script.ClipScript):
    pass
