import subprocess
import sys


def test_the_serving_process_loads_no_training_library():
    script = "import sys, service.api.server.serve; service.model.warm_up_prediction(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"imblearn", "lightgbm", "sklearn", "xgboost"} & set(loaded)
