from lib_nc.webui import freqprior  # the module only: the host registers every Script class that it finds here


class FreqPrior(freqprior.FreqPriorScript):
    pass


FreqPrior.register()
