"""The built-in plugins other than exporters. Their modules are not for import."""

from plugdx_registry import Register, hookimpl


@hookimpl
def plugdx_register(register: Register) -> None:
    for name, path in {
        "additive": "additive:Additive",
        "cnn": "cnn:Cnn",
        "concepts": "concepts:ConceptCounts",
        "dense": "dense:Dense",
        "lstm": "lstm:Lstm",
        "mlp": "mlp:Mlp",
        "phrases": "phrases:PhraseMatches",
        "terms": "terms:TermCounts",
        "transformer": "transformer:Transformer",
        "waveform": "waveform:Waveform",
        "word_pieces": "word_pieces:WordPieces",
    }.items():
        register("encoder", name, f"{__name__}.encoders.{path}")
    for name, path in {
        "answers": "answers:AnswerDistributions",
        "candidates": "candidates:Candidates",
        "label_attention": "label_attention:LabelAttention",
        "linear": "linear:Linear",
        "mlp": "mlp:Mlp",
        "nb_svm": "nb_svm:NbSvm",
    }.items():
        register("decoder", name, f"{__name__}.decoders.{path}")
    for name, path in {
        "bce": "labels:BinaryCrossEntropy",
        "cross_entropy": "labels:CrossEntropy",
        "cluster": "hierarchy:Cluster",
        "decoder_ridge": "penalties:DecoderRidge",
        "coefficient_ridge": "penalties:CoefficientRidge",
        "group_lasso": "penalties:GroupLasso",
        "hinge": "labels:Hinge",
        "idempotence": "states:Idempotence",
        "known_answers": "answers:KnownAnswers",
        "meta_disease": "hierarchy:MetaDisease",
        "ridge": "penalties:Ridge",
        "state_change": "states:StateChange",
        "unknown_answers": "answers:UnknownAnswers",
    }.items():
        register("loss", name, f"{__name__}.losses.{path}")
    for name, path in {
        "amount": "amount:Amount",
        "diagnosis": "diagnosis:Diagnosis",
        "labels": "labels:Labels",
        "time_to_event": "time_to_event:TimeToEvent",
    }.items():
        register("outcome", name, f"{__name__}.outcomes.{path}")

    register("estimator", "forest", f"{__name__}.estimators.forest:Forest")
    register("estimator", "lightgbm", f"{__name__}.estimators.lightgbm:LightGbm")
    register("abstention", "confidence", f"{__name__}.abstention.confidence:Confidence")
    register("abstention", "learned", f"{__name__}.abstention.learned:Learned")
    for name in ("categorical", "image", "measurements", "numeric", "signal", "text"):
        register("input", name, f"{__name__}.inputs.{name}:{name.title()}")
    correction = f"{__name__}.corrections.latent_classes:LatentClassCorrection"
    register("correction", "latent_classes", correction)
    for name in ("fhir", "odk", "redcap"):
        register("dataset", name, f"{__name__}.datasets.forms.{name}:{name.title()}")
    register("dataset", "notes", f"{__name__}.datasets.notes:Notes")
    register("dataset", "table", f"{__name__}.datasets.table:Questionnaire")
    for name in (
        "compare",
        "consult",
        "demo",
        "evaluate",
        "federate",
        "init",
        "monitor",
        "predict",
        "promote",
        "review",
    ):
        register("command", name, f"{__name__}.commands.{name}:{name.title()}")
    register("command", "join", f"{__name__}.commands.federate.join:Join")
