"""Our weighted metrics, held to scikit-learn's and imbalanced-learn's."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from scipy.special import softmax
from sklearn import metrics as reference

from service.training.evaluation.bootstrap import Bootstrap
from service.training.evaluation.metrics import confusion_matrix, regression_metrics, score_metrics, with_label_metrics


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_classification_metrics_match_the_libraries(n_classes, seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.geometric(0.6, 600).clip(max=n_classes) - 1, rng.uniform(0.2, 3, 600)
    truth = np.eye(n_classes)[labels]
    probabilities = softmax(rng.normal(truth).round(), axis=1)  # rounded, so that many scores tie
    decided, classes = probabilities.argmax(axis=1), list("abcd")[:n_classes]
    ours = score_metrics(probabilities, probabilities, labels, classes, 1, Bootstrap(weights))
    ours = with_label_metrics(ours, confusion_matrix(labels, decided, weights, n_classes), 1, beta=2)

    weighted = {"sample_weight": weights}
    averaged = weighted | {"average": "binary" if n_classes == 2 else "macro"}
    judged = (truth[:, 1], probabilities[:, 1]) if n_classes == 2 else (truth, probabilities)
    expected = {
        "average_precision": reference.average_precision_score(*judged, **weighted),
        "roc_auc": reference.roc_auc_score(*judged, **weighted),
        "brier": reference.brier_score_loss(labels, probabilities, **weighted),
        "log_loss": reference.log_loss(labels, probabilities, **weighted),
        "precision": reference.precision_score(labels, decided, **averaged),
        "recall": reference.recall_score(labels, decided, **averaged),
        "f_beta": reference.fbeta_score(labels, decided, beta=2, **averaged),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, decided, **weighted),
        "g_mean": geometric_mean_score(labels, decided, **weighted),
        "mcc": reference.matthews_corrcoef(labels, decided, **weighted),
    }
    assert ours.model_dump(include=set(expected)) == pytest.approx(expected)


def test_regression_metrics_match_scikit_learn():
    y, errors, weights = np.random.default_rng(0).gamma(2, size=(3, 300))
    ours = regression_metrics(y + errors, y, Bootstrap(weights))
    scores = (reference.root_mean_squared_error, reference.mean_absolute_error, reference.r2_score)
    assert [ours.rmse, ours.mae, ours.r2] == pytest.approx([f(y, y + errors, sample_weight=weights) for f in scores])
