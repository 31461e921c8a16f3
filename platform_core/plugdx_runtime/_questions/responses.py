"""A QuestionnaireResponse as a flat record, with a cell for each item."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from .. import _cells
from .._errors import UserError

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Response:
    """A QuestionnaireResponse, as JSON."""

    content: Json

    @classmethod
    def of(cls, record: object) -> Self | None:
        """The record as a response, or None if it is anything else."""
        if isinstance(record, Mapping) and record.get("resourceType") == "QuestionnaireResponse":
            return cls(record)
        return None

    @property
    def questionnaire(self) -> str:
        """The link to the Questionnaire that it answers, without a version. It may be empty."""
        return _cells.spell(self.content.get("questionnaire")).partition("|")[0]

    def is_for(self, links: Collection[str]) -> bool:
        """Whether it may answer the Questionnaire with one of these links, in any version."""
        own, known = self.questionnaire, (link.partition("|")[0] for link in links)
        return not (own and links) or any(f"/{own}".endswith(f"/{link}") for link in known)

    def answers(self) -> Iterator[tuple[str, Json]]:
        """Each answer, with the ``linkId`` of its item."""
        items = _items(self.content)
        return (
            (str(item["linkId"]), answer) for item in items for answer in item.get("answer") or []
        )

    def flat(self, place: str) -> dict[str, str]:
        """Its answers by ``linkId``, with ``id`` and ``subject``. ``|`` joins several.

        A quantity is written as ``4 'mo'``, and a group that occurs more than once has its count.
        """
        response, cells = self.content, defaultdict[str, list[str]](list)
        try:
            for name, answer in self.answers():
                for key, value in answer.items():
                    if key == "valueQuantity":
                        cells[name].append(_quantity(value))
                    elif key == "valueCoding":
                        cells[name].append(value.get("code", value.get("display")))
                    elif key.startswith("value") and not isinstance(value, Mapping):
                        cells[name].append(value)
            groups = Counter(str(x["linkId"]) for x in _items(response) if not x.get("answer"))
            cells |= {link: [str(n)] for link, n in groups.items() if n > 1 and link not in cells}
            cells |= {"plugdx_today": [response["authored"]]} if "authored" in response else {}
            subject = response.get("subject") or {}
            patient = subject.get("reference") or subject.get("identifier", {}).get("value")
            for tag in (response.get("meta") or {}).get("tag") or []:
                if tag.get("system") == "urn:plugdx:gaps":
                    cells |= _saved_by_page(response, tag["code"], patient)
        except (AttributeError, KeyError, TypeError):
            raise UserError(
                f"{place}: this QuestionnaireResponse is malformed. Each item needs a linkId, and "
                "its answers in a list"
            ) from None
        joined = {name: "|".join(map(_cells.spell, values)) for name, values in cells.items()}
        return {"id": _cells.spell(response.get("id")), "subject": _cells.spell(patient), **joined}


def _saved_by_page(response: Json, gaps: str, patient: object) -> dict[str, list[Any]]:
    """The cells that the page's CSV row has too. An extension marks a choice as not ticked."""
    extensions = (x for item in _items(response) for x in item.get("extension") or [])
    return {
        **{x["valueString"]: ["0"] for x in extensions if x["url"] == "urn:plugdx:unticked"},
        "plugdx_gaps": [gaps],
        "plugdx_reference": [patient],
        "plugdx_consultation": [response.get("id")],
        "plugdx_time": [response.get("authored")],
    }


def _items(response: Json) -> Iterator[Json]:
    """Items nest in items and in answers."""
    items = list(reversed(response.get("item") or []))
    while items:
        yield (item := items.pop())
        parts = (item, *(item.get("answer") or []))
        items += reversed([inner for part in parts for inner in part.get("item") or []])


def _quantity(quantity: Json) -> str:
    number = "".join(_cells.spell(quantity.get(key)) for key in ("comparator", "value"))
    is_ucum = quantity.get("system") in (None, "http://unitsofmeasure.org")
    unit = (is_ucum and quantity.get("code")) or quantity.get("unit") or quantity.get("code")
    return f"{number} '{unit}'" if number and unit else number
