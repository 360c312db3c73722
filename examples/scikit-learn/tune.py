"""Several workers tune a small neural network, and trials that fall behind stop early.

Start `asktell serve`, then run `python tune.py`. Run it on more machines, with ASKTELL_URL set, to
add workers to the same study.
"""

import multiprocessing

import asktell
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

WORKERS = 3
EPOCHS = 18
STUDY = {
    "name": "digits",
    "parameters": [
        {"name": "rate", "type": "float", "min": 1e-5, "max": 1, "scale": "log"},
        {"name": "penalty", "type": "float", "min": 1e-6, "max": 1, "scale": "log"},
        {"name": "width", "type": "int", "min": 8, "max": 128, "scale": "log"},
        {"name": "activation", "type": "categorical", "values": ["relu", "tanh"]},
    ],
    "objectives": [{"name": "accuracy", "goal": "maximize"}],
    "early_stopping": {"type": "asha", "min_step": 2},
    "budget": 30,
}


def work(number: int) -> None:
    threadpool_limits(1)  # Or the workers fight over the cores.
    images, labels = load_digits(return_X_y=True)
    x, test_x, y, test_y = train_test_split(images / 16, labels, random_state=0)

    # Every worker sends the definition. The first creates the study, and the others join it.
    study = asktell.Client().create_study(STUDY)
    for trial in study.trials(worker=f"worker-{number}"):
        settings = trial.parameters
        model = MLPClassifier(
            [settings["width"]],
            settings["activation"],
            alpha=settings["penalty"],
            learning_rate_init=settings["rate"],
            random_state=0,
        )
        for epoch in range(1, EPOCHS + 1):
            accuracy = model.partial_fit(x, y, classes=range(10)).score(test_x, test_y)
            if trial.report(epoch, accuracy) and epoch < EPOCHS:
                trial.stop()
                break
        else:
            trial.observe(accuracy)


def main() -> None:
    with multiprocessing.Pool(WORKERS) as pool:
        pool.map(work, range(1, WORKERS + 1), chunksize=1)
    study = asktell.Client().load_study("digits")
    counts, best = study.data["counts"], study.best_trial()
    print(f"{counts['completed']} trials ran to the end and {counts['stopped']} stopped early.")
    print(f"The best accuracy is {best.values['accuracy']:.3f}, with {best.parameters}.")


if __name__ == "__main__":
    main()
