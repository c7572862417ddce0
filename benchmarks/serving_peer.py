"""What a user would build in place of Rarefy: imbalanced-learn's balanced forest behind FastAPI and ONNX Runtime."""

import io
import sys

import numpy as np
import onnxruntime
import pandas as pd
import uvicorn
from fastapi import FastAPI, Request
from imblearn.ensemble import BalancedRandomForestClassifier
from pydantic import BaseModel
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier


class Question(BaseModel):
    rows: list[dict[str, float]]


class Answer(BaseModel):
    probabilities: list[list[float]]


def fit_forest(x: np.ndarray, y: np.ndarray) -> RandomForestClassifier:
    """The balanced trees inside scikit-learn's own class, which is the only one that the converter takes."""
    balanced = BalancedRandomForestClassifier(100, random_state=0).fit(x, y)
    forest = RandomForestClassifier(100, n_jobs=-1)
    vars(forest).update({name: value for name, value in vars(balanced).items() if name.endswith("_")})
    return forest


def create_app(table: pd.DataFrame) -> FastAPI:
    features = table.drop(columns="target")
    x, columns = features.to_numpy(np.float32), list(features)
    forest = fit_forest(x, table["target"].to_numpy())
    one_thread = onnxruntime.SessionOptions()
    one_thread.intra_op_num_threads = 1
    graph = to_onnx(forest, x[:1], options={"zipmap": False}).SerializeToString()
    runtime = onnxruntime.InferenceSession(graph, one_thread, providers=["CPUExecutionProvider"])
    app = FastAPI()

    @app.post("/json")
    async def score_json(question: Question) -> Answer:
        cells = [[row[column] for column in columns] for row in question.rows]
        (probabilities,) = runtime.run(["probabilities"], {"X": np.asarray(cells, np.float32)})
        return Answer(probabilities=probabilities.tolist())

    @app.post("/csv")
    async def score_csv(request: Request) -> Answer:
        """Scikit-learn on every core is the quicker choice for a large batch."""
        rows = pd.read_csv(io.BytesIO(await request.body()), usecols=columns, dtype=np.float32)
        return Answer(probabilities=forest.predict_proba(rows[columns].to_numpy()).tolist())

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(pd.read_csv(sys.argv[1])), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
