"""Every method that is not made of other methods. A new one is listed here."""

from service.algorithms.methods import bagging, boosting, gradient_boosting, nested, neural_network, single

Standalone = (
    bagging.Bagging
    | bagging.RandomForest
    | bagging.ExtraTrees
    | bagging.BalancedRandomForest
    | bagging.UnderBagging
    | bagging.OverBagging
    | bagging.SmoteBagging
    | bagging.BalancedBagging
    | boosting.AdaBoost
    | boosting.RusBoost
    | boosting.OverBoost
    | boosting.SmoteBoost
    | boosting.RamoBoost
    | boosting.AdaCost
    | gradient_boosting.GradientBoosting
    | gradient_boosting.XgBoost
    | gradient_boosting.LightGbm
    | nested.EasyEnsemble
    | nested.BalanceCascade
    | nested.SelfPaced
    | single.Tree
    | single.LogisticRegression
    | single.LinearRegression
    | single.Knn
    | single.NaiveBayes
    | single.Svm
    | neural_network.NeuralNetwork
)
