import pytest
from playwright.sync_api import expect

import plugdx_runtime
from plugdx.exporting import synthetic_records

pytestmark = pytest.mark.filterwarnings("ignore::plugdx_runtime.DataWarning")

POSITIVE = "Positive <u>+</u>"


@pytest.fixture(scope="module")
def phone(new_tab, clinic_site, serving):
    with serving(clinic_site) as address:
        yield new_tab(viewport={"width": 320, "height": 640}).open(address)


@pytest.fixture
def tab(phone):
    yield phone.restart()
    assert not phone.faults


def consulted(model, **answers):
    visit = model.consult()
    for question, value in answers.items():
        visit.answer(question, value)
    return visit


def near(visit):
    return pytest.approx(visit.probabilities, abs=1e-4)


def test_each_answer_gives_the_probabilities_and_next_question_of_python(tab, clinic):
    typed = {"temp": "39,5", "age": "7", "cough": "yes", "rdt": "pos", "noise": "−0.3"}
    visit, seen = clinic.consult(), []
    for _ in typed:
        question = next(name for name in visit.suggest() if name in typed)
        if tab.question == "site":
            tab.page.click("text=Skip")
        assert tab.question == question
        tab.give({"yes": "Yes", "pos": POSITIVE}.get(typed[question], typed[question]))
        visit.answer(question, typed[question])
        assert tab.probabilities == near(visit)
        seen.append(tuple(tab.probabilities.values()))
    assert len(set(seen)) >= 4


def test_the_port_predicts_and_ranks_questions_as_python_does(tab, clinic):
    edge = plugdx_runtime.load(clinic.folder)
    records = [{k: str(v) for k, v in r.items()} for r in synthetic_records(edge, 20, seed=1)]
    records = [
        {k: v for i, (k, v) in enumerate(r.items()) if (i + n) % 3} for n, r in enumerate(records)
    ]
    records += [{"temp": "90"}, {"temp": "999.0", "age": "n/a"}, {"story": "zzz"}]
    found = tab.run(
        """
        const model = await (await load("model")).loadModel();
        const { information, suggest } = await load("suggestion");
        const open = (r) => model.coder.answers.filter((question) => !r.has(question.name));
        const gains = async (r) => Object.fromEntries(await information(model, r, open(r)));
        const all = async (r) => [await model.predict(r), await gains(r), await suggest(model, r)];
        return Promise.all(given.map((record) => all(new Map(Object.entries(record)))));
        """,
        records,
    )
    for record, (prediction, gains, ranked) in zip(records, found, strict=True):
        visit = consulted(edge, **record)
        expected = visit.prediction
        assert dict(zip(edge.labels, prediction["probabilities"], strict=True)) == near(visit)
        assert prediction["risk"] == pytest.approx(expected["risk"], abs=1e-4)
        assert prediction["abstain"] == expected["abstain"]
        labels = [x for x, on in zip(edge.labels, prediction["assigned"], strict=True) if on]
        assert "|".join(labels) == expected["labels"]
        assert sorted(map(":".join, prediction["flags"])) == visit.flags
        assert gains == pytest.approx(visit._information(list(gains)), abs=1e-5)
        # The last few tell next to nothing, so rounding decides their order.
        assert (ranked[:1], set(ranked)) == (visit.suggest()[:1], set(visit.suggest()))


def test_a_question_shows_its_wording_unit_and_choices_as_text(tab):
    page = tab.page
    tab.answer("rdt", POSITIVE).answer("temp", "38")
    page.click("#answers [data-question=temp] >> text=Correct")
    assert page.inner_text("#wording") == "Température <b>now</b>"
    assert page.inner_text("#unit") == "<i>°C</i>"
    page.click("#answers [data-question=rdt] >> text=Correct")
    assert page.locator(".choice").all_inner_texts() == ["042", "Negative", POSITIVE]
    assert page.inner_text(".choice[aria-pressed=true]") == POSITIVE
    assert "dx_<img src=x onerror=alert(1)> pneumonía" in page.inner_text("#bars")
    assert page.title() == page.inner_text("h1") == "</title><b>Fever</b>"
    assert "<script>alert(2)</script>" in page.inner_text("footer")
    assert page.locator("body :is(img, b, i, u, script)").count() == 0


def test_correcting_and_retracting_leave_no_trace_of_the_old_answer(tab, clinic):
    tab.answer("temp", "36").answer("cough", "No")
    tab.page.click("#answers [data-question=temp] >> text=Correct")
    assert tab.page.input_value("#field") == "36"
    assert tab.give("40").probabilities == near(consulted(clinic, temp=40, cough="no"))
    tab.page.click("#answers [data-question=temp] >> text=Retract")
    assert tab.settle().probabilities == near(consulted(clinic, cough="no"))
    assert tab.question == consulted(clinic, cough="no").suggest()[0]


def test_skipping_changes_nothing_and_a_skipped_question_can_still_be_answered(tab, clinic):
    asked = []
    while tab.page.locator("#question form").count():
        asked.append(tab.question)
        tab.page.click("text=Skip")
    assert asked == clinic.consult().suggest()
    assert "No more questions" in tab.page.inner_text("#question")
    assert tab.probabilities == near(clinic.consult())
    tab.answer("story", "FIÈVRE <b>et</b> frissons")
    assert tab.probabilities == near(consulted(clinic, story="FIÈVRE <b>et</b> frissons"))
    assert tab.probabilities != near(clinic.consult())


def test_many_categories_are_chosen_from_a_list(tab, clinic):
    tab.page.click("#open summary")
    tab.page.click("#open [data-question=site] button")
    tab.page.select_option("#field", "ward k")
    tab.page.click("#question .primary")
    assert tab.settle().page.inner_text(".given") == "ward k"
    assert tab.probabilities == near(consulted(clinic, site="ward k"))


@pytest.mark.parametrize(
    ("typed", "reason"),
    [("warm", "not a number"), ("1,234", "ambiguous"), ("", "Give an"), ("999", "Give an")],
)
def test_an_unreadable_answer_is_refused_with_its_reason(tab, typed, reason):
    tab.answer("temp", typed)
    assert reason in tab.page.inner_text("#problem")
    assert tab.page.is_hidden("#answers")


def test_without_a_cut_off_the_page_is_not_sure_until_its_probabilities_are_clear(tab, clinic):
    assert clinic.manifest["cutoff"] is None
    assert tab.verdict.startswith("Not sure") and not tab.page.locator(".assigned").count()
    risk = consulted(clinic, age=30).prediction["risk"]
    assert risk > 0.25
    assert tab.answer("age", "30").verdict.startswith("Not sure")
    assert f"{risk:.0%}" in tab.verdict
    tab.restart().answer("age", "60").answer("cough", "No").answer("rdt", POSITIVE)
    tab.answer("temp", "40").answer("story", "fièvre et frissons")
    assert tab.verdict.startswith("Suggests dx_malaria\n")
    assert "No error rate is certified" in tab.verdict


def test_a_value_far_out_of_range_is_flagged_and_the_page_is_not_sure(tab):
    tab.answer("age", "60").answer("cough", "No").answer("rdt", POSITIVE).answer("temp", "104")
    assert tab.verdict.startswith("Not sure")
    assert "Température <b>now</b>: outside the range" in tab.verdict
    assert tab.page.get_attribute("#answers .flagged", "data-question") == "temp"


def test_a_whole_consultation_works_by_keyboard(tab, clinic):
    keys, answers = tab.page.keyboard, {}

    def press_on(name):
        for _ in range(40):
            if tab.page.evaluate("document.activeElement.ariaLabel") == name:
                return keys.press("Enter")
            keys.press("Tab")
        pytest.fail(f"Tab never reaches '{name}'")

    while tab.page.locator("#question form").count():
        question = tab.question
        if question in ("cough", "rdt"):
            answers[question] = {"cough": "no", "rdt": "042"}[question]
            keys.press("Tab")
        else:
            answers[question] = {"site": "ward b", "story": "mange", "noise": "1"}.get(
                question, "38"
            )
            keys.type(answers[question])
            if question in ("site", "story"):
                keys.press("Tab")
        keys.press("Enter")
        tab.settle()
    assert tab.probabilities == near(consulted(clinic, **answers))
    press_on("Retract cough")
    assert tab.settle().question == "cough"
    press_on("Correct age")
    assert tab.question == "age"


def test_a_double_tap_does_not_answer_the_next_question_too(tab):
    while tab.question not in ("cough", "rdt"):
        tab.page.click("text=Skip")
    tab.page.locator(".choice").first.dispatch_event("click", {"detail": 2})
    assert tab.settle().page.is_hidden("#answers")


def test_the_page_fits_a_narrow_phone_and_says_what_it_is_not(tab):
    tab.answer("temp", "104").answer("story", "frissons" * 40)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 320
    heights = tab.page.locator("button:visible").evaluate_all("b => b.map((x) => x.offsetHeight)")
    assert min(heights) >= 44
    expect(tab.page.get_by_text("Not an approved medical device")).to_be_visible()


def test_answers_are_neither_sent_nor_stored(tab):
    expect(tab.page.locator("#offline")).to_have_text("Works offline")
    before = len(tab.requests)
    tab.answer("story", "Amani frissons")
    assert {r.url.rsplit("/")[-1] for r in tab.requests[before:]} <= {
        "index.html",
        "service-worker.js",
    }
    assert all(r.url.startswith(tab.page.url) and r.method == "GET" for r in tab.requests)
    assert tab.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    kept = tab.page.evaluate("[sessionStorage.length, history.state, location.search]")
    assert kept == [0, None, ""]
