"""Choose and tune a scikit-learn model by cross-validation, then test it on held-out data."""

from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from probeselect import Categorical, Integer, Real, solve

data, labels = load_breast_cancer(return_X_y=True)
train, test, train_labels, test_labels = train_test_split(data, labels, random_state=0)

space = {
    "components": Integer(1, 30),
    "classifier": Categorical([SVC, KNeighborsClassifier]),
    "n_neighbors": Integer(1, 41, step=2, when={"classifier": KNeighborsClassifier}),
    "weights": Categorical(["uniform", "distance"], when={"classifier": KNeighborsClassifier}),
    "C": Real(1e-2, 1e2, log=True, when={"classifier": SVC}),
    "kernel": Categorical(["linear", "rbf", "poly"], when={"classifier": SVC}),
    "gamma": Real(1e-4, 1, log=True, when={"kernel": ["rbf", "poly"]}),
    "degree": Integer(2, 4, when={"kernel": "poly"}),
}


def model(components, classifier, **settings):
    # A point holds only the variables that are active, so the rest are this classifier's own.
    return make_pipeline(StandardScaler(), PCA(components), classifier(**settings))


def accuracy(point):
    return cross_val_score(model(**point), train, train_labels, cv=3).mean()


result = solve(accuracy, 50, space, maximize=True, seed=1, progress=True)
best = model(**result.x).fit(train, train_labels)
print(f"best settings: {result.x}")
print(f"cross-validated accuracy: {result.fun:.3f}")
print(f"held-out accuracy: {best.score(test, test_labels):.3f}")
