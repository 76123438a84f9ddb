"""How well are Chinese headlines coded, by the way that they are cut into words?"""

import warnings

import regex
from coding import accuracy
from coding_sets import load
from common import arguments, show

from regbayes import Codebook, Coder


def characters(text):
    """Each Chinese character as a word, as release 0.1 read them."""
    return regex.findall(r"\p{Han}|[^\W\p{Han}]+", text)


def measure(task, **options):
    model = Coder(Codebook(task.codebook).with_single(), **options).fit(task.texts)
    return accuracy(task, model.predict_proba(task.texts))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = arguments(__doc__)
    parser.add_argument("--development", action="store_true", help="use the development rows")
    options = parser.parse_args()
    task = load(options.data, "thucnews_zh", options.development)
    rows = [
        {
            "encoder": encoder,
            "characters": measure(task, encoder=encoder, tokenizer=characters),
            "words": measure(task, encoder=encoder),
        }
        for encoder in ["none", "auto"]
    ]
    show("Accuracy of the likeliest code, with no hand codes", rows)
