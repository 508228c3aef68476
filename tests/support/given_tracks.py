from mevis_ext.modeling import Tracker


class GivenTracks(Tracker):
    def __init__(self, tracks):
        super().__init__()
        self.given = tracks

    def track(self, clip, sentences, progress):
        return self.given
