from lib_nc.webui import calibration  # the module only: the host registers every Script class that it finds here


class NoiseCalibration(calibration.CalibrationScript):
    pass


NoiseCalibration.register()
