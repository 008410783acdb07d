import pytest
from live import rig
from live.rig import ASSET, live_rows, messages, opened, until

NAME = "<img src=x onerror=alert(1)> Pump 泵"
TOKEN = "correct-horse-battery"


def test_a_shift_works_an_event_from_sign_in_to_roll_back(
    page, plant, tmp_path, programs, monkeypatch
):
    monkeypatch.setenv("TOKEN", TOKEN)
    calm = '[[assets]]\nname = "A calm pump"\nmonitor = "pump.fw"\n'
    path = plant(f'{calm}[server]\ntoken_env = "TOKEN"', ASSET.replace("Pump 1", NAME))
    server = programs(rig.Forewarn(tmp_path, "serve", path))
    client, frame = server.client, live_rows(2200, throttled=[(200, 2200)])
    client.headers["authorization"] = f"Bearer {TOKEN}"
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.set_default_timeout(60_000)

    page.goto(server.url)
    page.fill("#token", TOKEN)
    page.click("text=Sign in")
    page.wait_for_selector("text=Waiting for readings")
    calm_rows = messages(frame[:100], "a-calm-pump")
    client.post("/api/readings", json=calm_rows + messages(frame[:2000]))
    page.wait_for_selector(".urgent")
    assert page.locator("#assets td:first-child").all_inner_texts() == [NAME, "A calm pump"]
    page.fill("#filter", "calm")
    assert page.locator("#assets tbody tr:visible").count() == 1

    page.click("button:text('Acknowledge')")
    page.wait_for_selector("text=Type your name")
    page.fill("#who", "<b>Shift B</b>")
    page.click("button:text('Acknowledge')")
    page.wait_for_selector(".urgent >> text=acknowledged")
    page.click(".urgent h2 a")
    page.wait_for_selector("text=Residual: actual minus expected")
    drawn = "document.querySelector('#plots canvas').toDataURL()"
    before = page.evaluate(drawn)
    client.post("/api/readings", json=messages(frame[2000:]))
    until(lambda: page.evaluate(drawn) != before)
    page.select_option("[data-plot=tag]", "flow")
    page.wait_for_selector("#plots h3:text('flow')")

    page.click("text=Shelve, comment or mark")
    page.fill("#text", "<script>alert(1)</script>")
    page.click("button:text-is('Comment')")
    page.wait_for_selector("#trail >> text=<script>alert(1)</script>")
    page.select_option("#duration", "1d")
    for button in ("Shelve", "Unshelve", "Mark as false", "Preview a refit", "Apply the refit"):
        page.click(f"button:text-is('{button}')")
    page.click("button:text-is('Roll back')")
    page.wait_for_selector("#trail >> text=rolled the refit back")
    trail = client.get("/api/audit").json()[::-1]
    assert [entry["action"] for entry in trail if entry["who"] == "<b>Shift B</b>"] == [
        *("acknowledged", "commented", "shelved for 24 h", "unshelved", "marked false"),
        *("previewed a refit", "applied the refit", "rolled the refit back"),
    ]

    for link, text in (
        ("Events", NAME),
        ("Audit trail", "<b>Shift B</b>"),
        ("Service", "9,200 accepted"),
        ("API", "/api/readings"),
    ):
        page.click(f"nav >> text={link}")
        page.wait_for_selector(f"h1:text('{link}')")
        assert text in page.inner_text("main")
        assert page.locator("main img, main script").count() == 0
    assert all(url.startswith(server.url) for url in asked), "It works offline."
    page.evaluate("() => { window.fetch = () => Promise.reject(new Error('unplugged')); }")
    page.wait_for_selector("text=No contact with forewarn")


def test_every_page_shows_before_any_reading(plant):
    with opened(plant()) as (_, client):
        for path in ("/", "/assets/pump", "/events", "/audit", "/service", "/docs"):
            assert client.get(path).status_code == 200
        assert client.get("/api/assets/pump/figure").json() is None
        missing = client.get("/assets/pomp", headers={"accept": "text/html"})
        assert (missing.status_code, "Did you mean" in missing.text) == (404, True)


def test_the_outline_of_a_long_period_keeps_a_short_alarm(plant, monkeypatch):
    monkeypatch.setattr("forewarn.live.web.plots._MOST_VALUES", 1000)
    with opened(plant()) as (service, client):
        for part in live_rows(1500, (700, 715, 5)).iter_slices(1000):
            service.engine.tick()
            client.post("/api/readings", json=messages(part))
        figure = client.get("/api/assets/pump/figure?last=30d").json()
        peak = max(row["score"] for row in rig.samples(client) if row["state"] == "alarm")
    assert figure["outline"]
    assert len(figure["x"]) < 30
    assert figure["bands"]["alarm"]
    assert max(figure["panels"][0]["lines"][0]["mean"]) == pytest.approx(peak, rel=0.01)


def test_the_demo_finds_the_heaters_fault(tmp_path, programs):
    server = rig.Forewarn(tmp_path, "demo", "--serve")
    client = programs(server).client
    event, *_ = until(lambda: client.get("/api/events?asset=heater").json(), 120)
    assert event["start"] > "2020-07-30T16:48", "That is when the fouling begins."
    assert "Performance figures" in client.get("/api/assets/heater/figure").text
    server.stop()


def test_absurd_values_break_no_page(plant):
    sent = messages(live_rows(300))
    for message in sent[100:]:
        message["values"]["bearing"] *= 1e27
        message["values"]["flow"] *= -1e25
    with opened(plant()) as (service, client):
        assert client.post("/api/readings", json=sent).json()["verdicts"] == 300
        service.engine.tick()
        assert client.get("/api/assets/pump").json()["state"] in ("alarm", "no_data")
        events = [f"/events/{event['id']}" for event in client.get("/api/events").json()]
        figure = "/api/assets/pump/figure"
        for path in ("/", "/assets/pump", "/metrics", "/api/assets/pump/samples", figure, *events):
            assert client.get(path).status_code == 200
