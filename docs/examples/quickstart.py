"""Grow, print and score a tree on Fisher's irises, holding out every fourth flower."""

import numpy as np

import purecart as pc

flowers = pc.dataset(pc.datasets.iris(), target="class")
held_out = np.arange(len(flowers)) % 4 == 3
train, test = flowers.take(~held_out), flowers.take(held_out)

tree = pc.fit(pc.cart(), train)
print(tree)

accuracy = np.mean(pc.predict(tree, test) == test["class"])
print(f"\nHeld-out accuracy: {accuracy:.3f} on {len(test)} flowers")
