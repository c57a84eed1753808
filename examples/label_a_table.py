"""Label 178 wines from 30 known ones, with no graph given."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import graphopt

rows, classes = load_wine(return_X_y=True)
_, unknown = train_test_split(np.arange(178), train_size=30, stratify=classes, random_state=0)
labels = classes.copy()
labels[unknown] = -1

model = graphopt.LDSClassifier(random_state=0).fit(rows, labels)
print(f"Right on {np.mean(model.transduction_[unknown] == classes[unknown]):.0%} of the others")
