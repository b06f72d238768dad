"""Draw the manual's pictures: python docs/examples/pictures.py docs/images"""

import sys
from pathlib import Path

import purecart as pc
from purecart import plot
from purecart.evaluation import measure_stability


def draw_pictures(output_directory: Path) -> None:
    """Write every picture into `output_directory`."""
    labor_tree = pc.fit(pc.c45(), pc.dataset(pc.datasets.labor(), target="class"))
    (output_directory / "labor.svg").write_text(pc.to_svg(labor_tree), encoding="utf-8")

    table = pc.datasets.iris()
    species = [name.removeprefix("Iris-") for name in table["class"]]
    features = {
        f"{name[:5]} {name[5:]}": values for name, values in table.items() if name != "class"
    }
    iris = pc.dataset({**features, "species": species}, target="species")
    iris_tree = pc.prune_to_size(pc.grow(pc.cart(), iris), 4)
    (output_directory / "tree.svg").write_text(
        pc.to_svg(iris_tree, direction="right", missing_routes=False), encoding="utf-8"
    )

    weather = pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
    row = {"outlook": "sunny", "humidity": None, "windy": True}
    picture = pc.to_svg(weather, row=row, direction="right")
    (output_directory / "path.svg").write_text(picture, encoding="utf-8")

    kyphosis = pc.dataset(pc.datasets.kyphosis(), target="Kyphosis")
    plots = {
        "surface": plot.surface(iris_tree, iris, "petal length", "petal width"),
        "cross-validation": plot.cross_validation(pc.cross_validate(pc.cart(), iris)),
        "importances": plot.importances(iris_tree),
        "stability": plot.stability(measure_stability(pc.c45(), kyphosis)),
    }
    for name, axes in plots.items():
        axes.figure.savefig(output_directory / f"{name}.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    draw_pictures(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
