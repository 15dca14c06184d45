"""What a participant waits for: each click of whole studies, in Chromium, on a line with an emulated round trip.

    python benchmarks/screens.py [--study sodor-e2] [--round-trip-ms 400] [--reading-s 1] [--kb-a-second 100]

A click's wait ends at the frame that paints the next screen. It is given beyond the round trip, or for a screen with a
longer blank, beyond the blank. A screen's own `wait_s` is not sat out.
"""

from statistics import median
from tempfile import TemporaryDirectory

import click
from measuring import Dashboard, chromium_at

from plaxium.cli.terminal import echo_table
from plaxium.runs.launch import NewRun, launch
from plaxium.runs.visit import find_visit
from plaxium.study.loading import load_study

# Answers the screen. The page marks the next one as no longer blank just before the frame that paints it.
ANSWER = """async ({ fields, readingMs }) => {
    const main = () => document.querySelector("main");
    const pause = (ms) => new Promise((next) => setTimeout(next, ms));
    const old = main();
    await pause(readingMs);
    for (const field of old.querySelectorAll(":disabled")) field.disabled = false;
    for (const [name, value] of Object.entries(fields)) {
        const radio = old.querySelector(`[type=radio][name="${name}"][value="${value}"]`);
        if (radio) radio.checked = true;
    }
    old.querySelector("form").noValidate = true;
    const shown = new Promise((done) => {
        const watch = new MutationObserver(() => {
            if (main() === old || main().dataset.state === "blank") return;
            watch.disconnect();
            requestAnimationFrame(() => done(performance.now()));
        });
        watch.observe(document, { subtree: true, childList: true, attributes: true });
    });
    performance.clearResourceTimings();
    const clicked = performance.now();
    old.querySelector("button").click();
    const waited = (await shown) - clicked;
    await pause(50);
    const requests = performance.getEntriesByType("resource");
    return {
        waited,
        pictures: requests.filter((one) => one.initiatorType !== "fetch" && one.transferSize).length,
        ...main().dataset,
    };
}"""
COLUMNS = ("Study", "Screens", "Needed a picture", "Median ms", "Most ms", "Blanks", "Median error ms", "Most error ms")


@click.command(help=__doc__)
@click.option("--study", "studies", multiple=True, default=("sodor-e2", "birds-e1", "hormones"), show_default=True)
@click.option("--round-trip-ms", default=400, show_default=True)
@click.option("--reading-s", default=1.0, show_default=True, help="Spent on each screen before the click.")
@click.option("--kb-a-second", default=0, help="The speed of downloads, which is otherwise unlimited.")
def main(studies: tuple[str, ...], round_trip_ms: int, reading_s: float, kb_a_second: int) -> None:
    rows = []
    for study in studies:
        clicks = take_part(study, round_trip_ms, reading_s, 1000 * kb_a_second or -1)
        beyond = [one["waited"] - max(round_trip_ms, 1000 * float(one["blankS"])) for one in clicks]
        blanks = [one for one in clicks if 1000 * float(one["blankS"]) > round_trip_ms]
        errors = [abs(int(one["blankMs"]) - 1000 * float(one["blankS"])) for one in blanks] or [0.0]
        late = sum(one["pictures"] > 0 for one in clicks)
        rows.append((study, len(clicks), late, median(beyond), max(beyond), len(blanks), median(errors), max(errors)))
    echo_table(COLUMNS, rows, decimals=0)


def take_part(study: str, round_trip_ms: int, reading_s: float, bytes_a_second: int) -> list[dict]:
    with TemporaryDirectory() as home, chromium_at((client := Dashboard(home)).application) as browser:
        launch(client.db, load_study(study), NewRun("run", 1, "pilot"))
        page = browser.new_page()
        session = page.context.new_cdp_session(page)
        session.send("Network.enable")
        line = {
            "offline": False,
            "latency": round_trip_ms,
            "downloadThroughput": bytes_a_second,
            "uploadThroughput": -1,
        }
        session.send("Network.emulateNetworkConditions", line)
        page.goto("/s/run")
        clicks, fields = [], {}
        while True:
            clicks.append(page.evaluate(ANSWER, {"fields": fields, "readingMs": 1000 * reading_s}))
            if clicks[-1]["step"] == "end":
                break
            moment = find_visit(client.db, page.url.rpartition("/")[2]).moment
            fields = moment.block.simulated_answer(moment)
        client.db.engine.dispose()
    return clicks


if __name__ == "__main__":
    main()
