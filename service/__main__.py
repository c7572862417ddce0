"""The `rarefy` script. Multiprocessing imports it again in every worker, so it loads the commands only when run."""


def main() -> None:
    from service.cli import app

    app()


if __name__ == "__main__":
    main()
