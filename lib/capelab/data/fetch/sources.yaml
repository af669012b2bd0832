# Where the labelled sets are published, and what each file must hold.
#
# `convert` names a function of this folder, which gets any `arguments` and then the file's path. `counts` are the rows
# that it must yield in each of the `splits`, which are validation and test unless they are given.

cogensumm:
  - url: https://tudatalib.ulb.tu-darmstadt.de/bitstream/handle/tudatalib/2002/summary-correctness-v1.0.zip?sequence=3&isAllowed=y
    convert: converters.cogensumm
    counts: [1281, 400]
    sha256: 9cbcae866faad48a208b798864d289708e1a8f0ff67bfca8dbc0089370e33140

xsumfaith:
  - url: https://github.com/google-research-datasets/xsum_hallucination_annotations/raw/master/hallucination_annotations_xsum_summaries.csv
    convert: converters.xsumfaith
    counts: [1250, 1250]
    sha256: fa7fb66a36cc0f32ede4135985d0d65591dc2a8d21103a0bacd0583d77d4c8ea

polytope:
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_BART.xlsm
    convert: converters.polytope
    arguments: [BART]
    counts: [34, 34]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_Bert_Ext.xlsm
    convert: converters.polytope
    arguments: [Bert_Ext]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_Bert_Ext_Abs.xlsm
    convert: converters.polytope
    arguments: [Bert_Ext_Abs]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_BottomUp.xlsm
    convert: converters.polytope
    arguments: [BottomUp]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_PG.xlsm
    convert: converters.polytope
    arguments: [PG]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_PG_Coverage.xlsm
    convert: converters.polytope
    arguments: [PG_Coverage]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_Summa.xlsm
    convert: converters.polytope
    arguments: [Summa]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_TextRank.xlsm
    convert: converters.polytope
    arguments: [TextRank]
    counts: [75, 75]
  - url: https://github.com/hddbang/PolyTope/raw/master/outputs_with_human_annotation/Human_Annotation_Summarization_seq2seq.xlsm
    convert: converters.polytope
    arguments: [seq2seq]
    counts: [75, 75]

factcc:
  - url: https://storage.googleapis.com/sfr-factcc-data-research/unpaired_annotated_data.tar.gz
    convert: converters.factcc
    counts: [931, 503]

summeval:
  - url: https://storage.googleapis.com/sfr-summarization-repo-research/model_annotations.aligned.jsonl
    convert: converters.summeval
    counts: [800, 800]

frank:
  - url: https://raw.githubusercontent.com/artidoro/frank/main/data/human_annotations_sentence.json
    convert: converters.frank
    counts: [671, 1575]

ragtruth:
  - url: https://raw.githubusercontent.com/vectara/FaithJudge/ca35eb45d0d32cffd5ddc2d6513c4e8342cb9f5d/eval_data/ragtruth_summary.jsonl
    convert: llm_converters.ragtruth
    arguments: [news]
    counts: [126, 774]
    sha256: 18b34dfba2df8218dc2fe3f04296d9be136203f3f18a5bed23272f4d3ccd44ac

tofueval:
  - url: https://raw.githubusercontent.com/amazon-science/tofueval/ade0f385448e0ad25936091ffbb3df73fa62aeee/factual_consistency/meetingbank_factual_eval_dev.csv
    convert: llm_converters.tofueval
    arguments: [validation]
    counts: [510, 0]
    sha256: f5923a9bf98503bee3eccc44cf4a9c31a6773d2a0a5c8c434f5670f5f0703f1d
  - url: https://raw.githubusercontent.com/amazon-science/tofueval/ade0f385448e0ad25936091ffbb3df73fa62aeee/factual_consistency/meetingbank_factual_eval_test.csv
    convert: llm_converters.tofueval
    arguments: [test]
    counts: [0, 267]
    sha256: 9c7f3e03a01c3d077e891f6b7f5b75af9cf517d2b395f6ddf159b5ac9e84746d

summedits:
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_ectsum.json
    convert: llm_converters.summedits
    arguments: [ectsum]
    counts: [117, 551]
    sha256: dc255beb81ff1194b9069dfe03c1f888e0c5357c117e304bb44baaaa381a718b
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_news.json
    convert: llm_converters.summedits
    arguments: [news]
    counts: [133, 686]
    sha256: aa06a1998cf7bfe6e40f8a79e0c10a1f77528165d8659056202c0ed679191c8e
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_podcast.json
    convert: llm_converters.summedits
    arguments: [podcast]
    counts: [124, 376]
    sha256: 3d6c777190ff1cad633fed48b52856774e078d8a8b78ae00189df7abb506f8dc
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_qmsumm.json
    convert: llm_converters.summedits
    arguments: [qmsumm]
    counts: [113, 318]
    sha256: 011e2b70ba291d1a75d14526fcacb156f70cb6ed66b375143768389b6db67bff
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_sales_call.json
    convert: llm_converters.summedits
    arguments: [sales_call]
    counts: [131, 389]
    sha256: 81381ad89c8e3dd8450ee6355f847e8b76cbb134e126d5568a79a33334bb1fef
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_sales_email.json
    convert: llm_converters.summedits
    arguments: [sales_email]
    counts: [132, 481]
    sha256: 8267fffdd318e513bde0f7efbd9226f908f1a5a2944f783902fdd0d6b0b8ccef
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_samsum.json
    convert: llm_converters.summedits
    arguments: [samsum]
    counts: [121, 543]
    sha256: 1d65ca667e646c7cc1cde9e6b35bdf43531eeea9191c692a9ac9ec0aa84eb5b5
  - url: https://raw.githubusercontent.com/salesforce/factualNLG/0da1dfa62c783218d26208c1796d3a2605bec745/data/summedits/summedits_scitldr.json
    convert: llm_converters.summedits
    arguments: [scitldr]
    counts: [115, 351]
    sha256: b4d359277bafa11587505f0332797266b69c316c713db17376f0d99413e4b350

ragtruth-qa:
  - url: https://raw.githubusercontent.com/vectara/FaithJudge/ca35eb45d0d32cffd5ddc2d6513c4e8342cb9f5d/eval_data/ragtruth_qa.jsonl
    convert: llm_converters.ragtruth
    arguments: [qa]
    splits: [train]
    counts: [817]
    sha256: 72db1847b6f5102102d55ed8094c14abcfeeebeca37bbee8ed72d1e0041c6b62

ragtruth-data:
  - url: https://raw.githubusercontent.com/vectara/FaithJudge/ca35eb45d0d32cffd5ddc2d6513c4e8342cb9f5d/eval_data/ragtruth_data2txt.jsonl
    convert: llm_converters.ragtruth
    arguments: [business]
    splits: [train]
    counts: [900]
    sha256: 85a791ea9b9eb85294fb68c148dc35488fdbde8a47adaa7ddd53afa41f44d75b

defacto:
  - url: https://raw.githubusercontent.com/microsoft/DeFacto/a7e70a2fab6b6953f88a2e56d5b14feb4ff5beef/data/train.jsonl
    convert: llm_converters.defacto
    splits: [train]
    counts: [1701]
    sha256: 53a0e42f2d627170e00d3db32a367bfe8280f2a61c77aee6e2f8a2a354b72f78
  - url: https://raw.githubusercontent.com/microsoft/DeFacto/a7e70a2fab6b6953f88a2e56d5b14feb4ff5beef/data/val.jsonl
    convert: llm_converters.defacto
    splits: [train]
    counts: [827]
    sha256: f7f4ec9c2526d5e7bb542dcfb05d5df6444d9840cc3036ef6b90a8d5377b6466
