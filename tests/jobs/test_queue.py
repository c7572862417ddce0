import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from service.errors import Conflict, InvalidInput, QueueFull
from service.jobs.messages import JobOutcome
from service.jobs.queue import MAX_LAPSES, Queue, Submission
from service.settings import Settings
from service.store.database.orm import ACTIVE, JobRow, ModelRow
from service.store.database.queries import get, page
from service.store.datasets import delete_dataset
from service.store.ids import new_id
from service.store.models import SavedModel
from service.store.store import open_store
from tests.helpers import store_dataset

pytestmark = pytest.mark.both_stores


def one_model():
    return JobOutcome([SavedModel(new_id("mdl"), "blob", {"ensemble": {"algorithm": "bagging"}})])


def queue_with(store, settings, **changes):
    return Queue(store.database, settings.model_copy(update=changes))


@pytest.fixture
def queue(store, settings):
    return queue_with(store, settings)


@pytest.fixture
def submission(store):
    return Submission("train", store_dataset(store).id, {"target": "fraud"})


def test_jobs_are_claimed_oldest_first(queue, submission):
    ids = [queue.submit(submission).id for _ in range(3)]
    assert [queue.claim().job_id for _ in ids] == ids
    assert queue.claim() is None


def test_racing_claims_never_share_a_job(queue, submission):
    ids = [queue.submit(submission).id for _ in range(20)]
    with ThreadPoolExecutor(6) as pool:
        messages = pool.map(lambda _: queue.claim(), range(30))
    assert sorted(message.job_id for message in messages if message) == ids


def test_a_live_lease_is_left_alone(queue, submission):
    queue.submit(submission)
    message = queue.claim()
    queue.recover_lapsed()
    assert queue.renew(message, 0.5, "fitting")


def test_a_worker_that_lost_its_lease_cannot_finish_the_job(store, settings, submission):
    queue = queue_with(store, settings, lease_seconds=-1)
    job = queue.submit(submission)
    stale = queue.claim()
    queue.recover_lapsed()
    current, outcome = queue.claim(), one_model()
    assert not queue.renew(stale, 0.5, "fitting")
    queue.succeed(stale, one_model())
    queue.succeed(current, outcome)
    assert [model.id for model in page(store.database, ModelRow, 10)[0]] == [outcome.models[0].id]
    assert get(store.database, JobRow, job.id).model_id == outcome.models[0].id


def test_a_job_that_keeps_losing_its_server_fails(store, settings, submission):
    queue = queue_with(store, settings, lease_seconds=-1)
    job = queue.submit(submission)
    while queue.claim():
        queue.recover_lapsed()
    job = get(store.database, JobRow, job.id)
    assert (job.status, job.attempt) == ("failed", MAX_LAPSES)


def test_handing_back_costs_a_job_nothing(store, queue, submission):
    job = queue.submit(submission)
    for _ in range(MAX_LAPSES + 1):
        queue.hand_back(queue.claim())
    assert get(store.database, JobRow, job.id).status == "queued"


def test_racing_submissions_with_one_key_make_one_job(queue, submission):
    with ThreadPoolExecutor(6) as pool:
        assert len({job.id for job in pool.map(lambda _: queue.submit(submission, "key"), range(12))}) == 1
    with pytest.raises(InvalidInput, match="different request"):
        queue.submit(Submission("train", submission.dataset_id, {"target": "other"}), "key")


def test_a_full_queue_refuses_new_jobs_but_not_a_repeat(store, settings, submission):
    queue = queue_with(store, settings, max_queued_jobs=1)
    job = queue.submit(submission, "key")
    with pytest.raises(QueueFull):
        queue.submit(submission)
    assert queue.submit(submission, "key").id == job.id


def test_a_dataset_stays_while_a_job_needs_it(store, queue, submission):
    job = queue.submit(submission)
    with pytest.raises(Conflict, match=job.id):
        delete_dataset(store, submission.dataset_id)
    queue.cancel(job.id)
    delete_dataset(store, submission.dataset_id)
    assert list(store.blobs.stored_keys()) == []


STEPS = st.sampled_from(["claim", "claim", "lapse", "cancel", "succeed", "fail", "crash", "hand_back"])


@hypothesis_settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(STEPS, st.integers(0, 3)), min_size=4, max_size=16))
def test_whatever_workers_do_an_end_is_final_and_only_success_leaves_a_model(steps):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder))
        store = open_store(settings)
        queue = queue_with(store, settings, lease_seconds=-1)
        job = queue.submit(Submission("train", store_dataset(store).id, {}))
        messages = [queue.claim()]
        for step, pick in steps:
            message, before = messages[pick % len(messages)], job
            if step == "claim":
                messages += filter(None, [queue.claim()])
            elif step == "lapse":
                queue.recover_lapsed()
            elif step == "cancel":
                queue.cancel(job.id)
            else:
                getattr(queue, step)(message, *{"succeed": [one_model()], "hand_back": []}.get(step, ["why"]))
            job = get(store.database, JobRow, job.id)
            assert before.status in ACTIVE or job.status == before.status
            assert len(page(store.database, ModelRow, 10)[0]) == (job.status == "succeeded")
        store.database.close()
