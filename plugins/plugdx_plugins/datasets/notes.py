"""Clinical notes with their codes."""

from plugdx.data import ConfigPath, Data, Dataset, Names, Question, ReadOptions, Schema, read_table


class Notes(Dataset):
    """A table of notes, with each note's codes joined in one column."""

    class Options(Dataset.Options, ReadOptions):
        train: ConfigPath
        valid: ConfigPath | None = None
        test: ConfigPath | None = None
        id: str | None = None
        text: Names = ["text"]
        labels: str = "labels"
        hierarchy: ConfigPath | None = None

    options: Options

    def load(self) -> Data:
        options = self.options
        reading = ReadOptions(**options.model_dump(include=set(ReadOptions.model_fields)))
        train, valid, test = (
            path and read_table(path, reading, options.text)
            for path in (options.train, options.valid, options.test)
        )
        assert train is not None
        labels = sorted(
            {c for cell in train.distinct(options.labels)[0] for c in cell.split("|") if c}
        )
        groups = {}
        if options.hierarchy:
            table = read_table(options.hierarchy)
            groups = dict(zip(table.cells("label"), table.cells("group"), strict=True))
        schema = Schema(
            questions=(Question(name=options.text[0], kind="text", columns=tuple(options.text)),),
            labels=tuple(labels),
            label_column=options.labels,
            groups={label: groups[label] for label in labels if label in groups},
            id=options.id,
            reading=reading,
        )
        return Data(schema, train, valid, {"test": test} if test else {})
