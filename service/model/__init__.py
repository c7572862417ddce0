"""A trained model as data: encode, predict, save and load."""

from service.model.card import Metrics, ModelCard
from service.model.file import load_model, save_model
from service.model.model import Model, Prediction
from service.model.report import Report
from service.model.warmup import warm_up_prediction

__all__ = ["Metrics", "Model", "ModelCard", "Prediction", "Report", "load_model", "save_model", "warm_up_prediction"]
