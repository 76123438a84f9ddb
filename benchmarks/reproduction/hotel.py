"""Rules with supervision: predicting the ratings of hotel reviews, from five 50/50 splits."""

from functools import partial

import pandas as pd
from common import CODEBOOKS
from sklearn.model_selection import train_test_split

from regbayes import Codebook, CTRFRegressor, MedLDARegressor
from reproduction.study import summarise


def opinion_words(rows):
    return rows.groupby("label").text.agg(list).to_dict()


def run(study):
    reviews, codebook = study.read("hotel"), Codebook(CODEBOOKS / "hotel.rules")
    lexicon = opinion_words(study.read("opinion_lexicon"))
    features = {"word_features": ("pos", "sentiment"), "lexicon": lexicon}
    models = {
        "MedLDA, expected margin": MedLDARegressor(head="expected_margin"),
        "MedLDA": MedLDARegressor(),
        "sCTRF": CTRFRegressor(**features),
        "sLogicLDA": MedLDARegressor(rules=codebook, robust=False),
        "sRLogicLDA": MedLDARegressor(rules=codebook),
    }
    fits = []
    for name, model in models.items():
        for start in study.starts:
            train, test = train_test_split(reviews, test_size=0.5, random_state=start)
            measure = partial(scores, train, test, lexicon["positive"])
            for k in study.options.hotel_topics:
                model.set_params(n_components=k, random_state=start)
                result = study.fit(f"hotel/{name}, K {k}, start {start}", model, train, measure)
                fits.append({"K": k, "model": name, "start": start, **result})
    report_prediction(study, fits)
    report_rules(study, [fit for fit in fits if "rules" in fit])


def scores(train, test, positive_words, model):
    result = {"R2": model.fit(train.text, train.rating).score(test.text, test.rating)}
    if getattr(model, "rules", None):
        rules = model.rules_.set_index("rule")[["belief", "reliability", "satisfaction"]]
        result |= {"rules": rules.to_dict("index"), "topics": model.topics_.to_dict("list")}
        result |= praise_weights(model, positive_words)
    return result


def praise_weights(model, positive_words):
    """Do the seeds draw other praise to the positive topics?

    A_p is the mean weight there of the positive words that are not seeds. A_o is the mean weight
    of all positive words in the other topics.
    """
    named = {getattr(x, "name", None): x for x in model.codebook_.statements}
    positive, seeds = list(named["positive"].topics), [x.text for x in named["praise"].words]
    topics = pd.DataFrame(model.components_, model.topic_names_, list(model.vocabulary_))
    praise = topics.loc[:, topics.columns.isin(positive_words)]
    return {
        "A_p": praise.loc[positive].drop(columns=seeds, errors="ignore").sum(axis=1).mean(),
        "A_o": praise.drop(positive).sum(axis=1).mean(),
    }


def report_prediction(study, fits):
    table = summarise(fits, ["K"], "R2", ["sweeps", "seconds"], against="sRLogicLDA").sort_values(
        "K", kind="stable"
    )
    study.table("hotel", "hotel: R2 on the test half", table, 4)
    with study.figure("hotel") as figure:
        axes = figure.subplots()
        for name, own in table.groupby("model", sort=False):
            axes.errorbar(own.K, own.R2, own.sd, marker="o", capsize=3, label=name)
        axes.set(xlabel="topics", ylabel="R² on the test half", xticks=table.K.unique())
        figure.legend(loc="outside right center", frameon=False)


def report_rules(study, fits):
    rules = pd.DataFrame(
        {"model": fit["model"], "rule": name, **figures}
        for fit in fits
        for name, figures in fit["rules"].items()
    )
    means = rules.groupby(["rule", "model"], sort=False).mean().reset_index()
    study.table("hotel-rules", "hotel: the rules, over all K and splits", means)

    robust = [fit for fit in fits if fit["model"] == "sRLogicLDA"]
    weights = [
        {"K": fit["K"], "start": fit["start"], "model": name, "weight": fit[name]}
        for fit in robust
        for name in ("A_p", "A_o")
    ]
    table = summarise(weights, ["K"], "weight", against="A_o").rename(columns={"model": "of"})
    study.table("hotel-praise", "hotel: the weight of praise under sRLogicLDA", table, 4)

    topics = pd.DataFrame(robust[0]["topics"])
    topics["words"] = topics.words.str.split().str[:10].str.join(" ")
    study.table("hotel-topics", "hotel: the topics of the first sRLogicLDA", topics)
