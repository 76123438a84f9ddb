"""UpstreamSceneClassifier on LabelMe's eight scenes, beside itself at C = 0 and tuned SVMs."""

from common import arguments, show
from latent_common import arrays, divide, five_starts, svms

from regbayes import UpstreamSceneClassifier

GRID = {"n_components": [50, 100]}

if __name__ == "__main__":
    scenes = arrays(arguments(__doc__).parse_args().data, "labelme8")
    training, test = divide(scenes["X"].astype(float), scenes["y"], scenes["split"] == "train")
    rows = [
        five_starts("max-margin", UpstreamSceneClassifier(), GRID, training, test),
        five_starts("at the defaults", UpstreamSceneClassifier(), None, training, test),
        five_starts("C = 0", UpstreamSceneClassifier(C=0), GRID, training, test),
    ]
    show("labelme8", [*rows, *svms(training, test)])
