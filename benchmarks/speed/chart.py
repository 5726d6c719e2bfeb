"""One dot for each race, on a logarithmic axis, with its target."""

import matplotlib.pyplot as plt


def draw(races, path):
    races = [race for race in races if race.target]
    works = list(dict.fromkeys(race.work for race in races))
    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8.5, 1 + 0.36 * len(works)), layout="constrained")
    for met, colour, label in ((True, "#1f77b4", "target met"), (False, "#d95f02", "target missed")):
        some = [race for race in races if race.missed != met]
        places = [works.index(race.work) for race in some]
        axes.scatter(
            [race.ratio for race in some], places, color=colour, alpha=0.65, linewidths=0, label=label
        )
    targets = {(race.target, works.index(race.work)) for race in races}
    axes.scatter(*zip(*sorted(targets), strict=True), marker="|", s=260, color="black", label="target")
    axes.set_yticks(range(len(works)), [work.replace("`", "") for work in works])
    axes.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(works) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="best")
    figure.savefig(path, metadata={"Date": None})
