"""What the learner is taught, how it is scored, and which picture comes next."""

from subwindow.labelling import learners
from subwindow.labelling.assistant import Assistant
from subwindow.labelling.pictures import Pictures
from subwindow.labelling.scout import CANDIDATES, Scout
from subwindow.labelling.store import Store
from subwindow.labelling.teacher import Teacher
from subwindow.labelling.windows import WINDOW_CELLS, suggest_near
from tests.labelling import found, photo, voc, voc_object, write
from tests.labelling_page.fakes import PLACES, FakeLearner, box, eventually


def settle(teacher):
    while teacher.has_work():
        teacher.step()


def test_a_picture_is_scored_by_what_was_suggested_before_it_taught(folder):
    store, learner = Store(Pictures(folder)), FakeLearner()
    teacher = Teacher(store, learner)
    store.change(0, {"add": [box()], "complete": True})
    settle(teacher)
    assert teacher.score().pictures == 0
    store.change(1, {"add": [box(), box("cat", PLACES[3])], "dismiss": PLACES[2:]})
    settle(teacher)
    assert learner.taught[1][2:] == (False, [list(PLACES[2])])  # not the one that was then drawn
    assert teacher.score().pictures == 0
    store.change(1, {"add": [box("cat", PLACES[1])], "complete": True})
    settle(teacher)
    assert teacher.score() == (1, 3, 2, 1)
    teacher.rename("cat", store.rename_class("cat", "lynx"))
    settle(teacher)
    assert (teacher.score(), learner.taught[0][1]) == ((1, 3, 2, 1), ["lynx"])


def test_earlier_labels_give_a_score_and_held_out_ones_teach_nothing(tmp_path):
    for name in [*(f"train/{n}" for n in range(10)), "val/0"]:
        write(tmp_path / f"{name}.xml", voc(voc_object("cat", (11, 11, 40, 40))))
        photo(tmp_path / f"{name}.jpg")
    store, learner = Store(Pictures(tmp_path)), FakeLearner()
    teacher = Teacher(store, learner)
    store.change(10, {"complete": False})
    settle(teacher)
    assert (teacher.score(), sorted(learner.taught)) == ((2, 2, 2, 4), list(range(10)))


def test_the_most_doubtful_of_a_few_comes_next_and_every_picture_in_the_end(tmp_path):
    for number in range(20):
        photo(tmp_path / f"{number:02}.jpg")
    store, learner = Store(Pictures(tmp_path)), FakeLearner()
    learner.rounds, looked_at = 1, []
    learner.confidences = {number: [1 - number / 40] * 4 for number in range(20)}
    suggest = learner.suggest
    learner.suggest = lambda key, window: looked_at.append(key) or suggest(key)
    scout = Scout(store)
    scout.visit(current := 0)
    order = []
    while current is not None:
        order.append(current)
        while scout.step(learner, current, max_age=0):
            pass
        if len(order) == 1:
            assert (len(looked_at), scout.best(current)) == (CANDIDATES, max(looked_at))
        store.change(current, {"complete": True})
        if (current := scout.best(current)) is not None:
            scout.visit(current)
    assert sorted(order) == list(range(20))


def test_a_damaged_picture_does_not_stop_the_learning(folder):
    store, learner = Store(Pictures(folder)), FakeLearner()
    for number in (0, 1):
        store.change(number, {"add": [box()]})
    (folder / "a.jpg").write_bytes((folder / "a.jpg").read_bytes()[:-40])
    learn = learner.learn

    def read_and_learn():
        for key, (boxes, *_) in learner.taught.items():
            assert not boxes or store.pictures.read(key).size
        return learn()

    learner.learn = read_and_learn
    settle(Teacher(store, learner))
    assert (learner.rounds, learner.taught[0][0]) == (1, [])


def test_a_vast_picture_is_searched_only_around_a_point():
    learner, side = FakeLearner(), 10 * WINDOW_CELLS
    boxes = [(0, 0, 30, 30), (200, 200, 230, 230), (side - 20, 50, side, 80)]
    learner.suggest = lambda key, window: found(boxes)
    kept, window = suggest_near(learner, 0, (9000, 6000), (10, 10))
    assert (window, kept.xyxy.tolist()) == ((0, 0, side, side), list(map(list, boxes[:2])))
    assert suggest_near(learner, 0, (9000, 6000), (8990, 5990))[1][2:] == (9000, 6000)
    assert suggest_near(learner, 0, (1000, 1000))[1] is None


def test_a_learner_that_fails_is_reported(folder, monkeypatch):
    def offline(pictures, features):
        raise OSError("the weights could not be downloaded")

    monkeypatch.setattr(learners, "for_folder", offline)
    assistant = Assistant(Store(Pictures(folder)), None, lambda: False)
    assert not len(assistant.suggest(0)[0])
    eventually(lambda: assistant.state == "failed")
    assert assistant.problem == "the weights could not be downloaded"
    assistant.close()
