"""Where the labelled sets are published, and what each file must hold."""

from __future__ import annotations

from functools import partial

from capelab.data.fetch import converters, llm_converters
from capelab.data.fetch.originals import Original

POLYTOPE_SYSTEMS = ("BART", "Bert_Ext", "Bert_Ext_Abs", "BottomUp", "PG", "PG_Coverage", "Summa", "TextRank", "seq2seq")
_GITHUB = "https://raw.githubusercontent.com"
_RAGTRUTH = f"{_GITHUB}/vectara/FaithJudge/ca35eb45d0d32cffd5ddc2d6513c4e8342cb9f5d/eval_data"
_TOFUEVAL = f"{_GITHUB}/amazon-science/tofueval/ade0f385448e0ad25936091ffbb3df73fa62aeee/factual_consistency"
_SUMMEDITS = f"{_GITHUB}/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits"
_DEFACTO = f"{_GITHUB}/microsoft/DeFacto/a7e70a2fab6b6953f88a2e56d5b14feb4ff5beef/data"
_SUMMEDITS_DOMAINS = {
    "ectsum": ((117, 551), "dc255beb81ff1194b9069dfe03c1f888e0c5357c117e304bb44baaaa381a718b"),
    "news": ((133, 686), "aa06a1998cf7bfe6e40f8a79e0c10a1f77528165d8659056202c0ed679191c8e"),
    "podcast": ((124, 376), "3d6c777190ff1cad633fed48b52856774e078d8a8b78ae00189df7abb506f8dc"),
    "qmsumm": ((113, 318), "011e2b70ba291d1a75d14526fcacb156f70cb6ed66b375143768389b6db67bff"),
    "sales_call": ((131, 389), "81381ad89c8e3dd8450ee6355f847e8b76cbb134e126d5568a79a33334bb1fef"),
    "sales_email": ((132, 481), "8267fffdd318e513bde0f7efbd9226f908f1a5a2944f783902fdd0d6b0b8ccef"),
    "samsum": ((121, 543), "1d65ca667e646c7cc1cde9e6b35bdf43531eeea9191c692a9ac9ec0aa84eb5b5"),
    "scitldr": ((115, 351), "b4d359277bafa11587505f0332797266b69c316c713db17376f0d99413e4b350"),
}
_TRAIN = ("train",)

SOURCES: dict[str, list[Original]] = {
    "cogensumm": [
        Original(
            "https://tudatalib.ulb.tu-darmstadt.de/bitstream/handle/tudatalib/2002/summary-correctness-v1.0.zip"
            "?sequence=3&isAllowed=y",
            converters.cogensumm,
            counts=(1281, 400),
            sha256="9cbcae866faad48a208b798864d289708e1a8f0ff67bfca8dbc0089370e33140",
        )
    ],
    "xsumfaith": [
        Original(
            "https://github.com/google-research-datasets/xsum_hallucination_annotations/raw/master/"
            "hallucination_annotations_xsum_summaries.csv",
            converters.xsumfaith,
            counts=(1250, 1250),
            sha256="fa7fb66a36cc0f32ede4135985d0d65591dc2a8d21103a0bacd0583d77d4c8ea",
        )
    ],
    "polytope": [
        Original(
            "https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/"
            f"Human_Annotation_Summarization_{system}.xlsm",
            partial(converters.polytope, system),
            counts=(34, 34) if system == "BART" else (75, 75),
        )
        for system in POLYTOPE_SYSTEMS
    ],
    "factcc": [
        Original(
            "https://storage.googleapis.com/sfr-factcc-data-research/unpaired_annotated_data.tar.gz",
            converters.factcc,
            counts=(931, 503),
        )
    ],
    "summeval": [
        Original(
            "https://storage.googleapis.com/sfr-summarization-repo-research/model_annotations.aligned.jsonl",
            converters.summeval,
            counts=(800, 800),
        )
    ],
    "frank": [
        Original(
            "https://raw.githubusercontent.com/artidoro/frank/main/data/human_annotations_sentence.json",
            converters.frank,
            counts=(671, 1575),
        )
    ],
    "ragtruth": [
        Original(
            f"{_RAGTRUTH}/ragtruth_summary.jsonl",
            llm_converters.ragtruth,
            (126, 774),
            "18b34dfba2df8218dc2fe3f04296d9be136203f3f18a5bed23272f4d3ccd44ac",
        ),
    ],
    "tofueval": [
        Original(
            f"{_TOFUEVAL}/meetingbank_factual_eval_dev.csv",
            partial(llm_converters.tofueval, "validation"),
            (510, 0),
            "f5923a9bf98503bee3eccc44cf4a9c31a6773d2a0a5c8c434f5670f5f0703f1d",
        ),
        Original(
            f"{_TOFUEVAL}/meetingbank_factual_eval_test.csv",
            partial(llm_converters.tofueval, "test"),
            (0, 267),
            "9c7f3e03a01c3d077e891f6b7f5b75af9cf517d2b395f6ddf159b5ac9e84746d",
        ),
    ],
    "summedits": [
        Original(f"{_SUMMEDITS}/summedits_{domain}.json", partial(llm_converters.summedits, domain), counts, sha256)
        for domain, (counts, sha256) in _SUMMEDITS_DOMAINS.items()
    ],
    "ragtruth-qa": [
        Original(
            f"{_RAGTRUTH}/ragtruth_qa.jsonl",
            llm_converters.ragtruth_answers,
            (817,),
            "72db1847b6f5102102d55ed8094c14abcfeeebeca37bbee8ed72d1e0041c6b62",
            _TRAIN,
        ),
    ],
    "ragtruth-data": [
        Original(
            f"{_RAGTRUTH}/ragtruth_data2txt.jsonl",
            llm_converters.ragtruth_descriptions,
            (900,),
            "85a791ea9b9eb85294fb68c148dc35488fdbde8a47adaa7ddd53afa41f44d75b",
            _TRAIN,
        ),
    ],
    "defacto": [
        Original(
            f"{_DEFACTO}/train.jsonl",
            llm_converters.defacto,
            (1701,),
            "53a0e42f2d627170e00d3db32a367bfe8280f2a61c77aee6e2f8a2a354b72f78",
            _TRAIN,
        ),
        Original(
            f"{_DEFACTO}/val.jsonl",
            llm_converters.defacto,
            (827,),
            "f7f4ec9c2526d5e7bb542dcfb05d5df6444d9840cc3036ef6b90a8d5377b6466",
            _TRAIN,
        ),
    ],
}
