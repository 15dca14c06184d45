import json
import re
import secrets
from decimal import Decimal

from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Response

from tests.recruiting.stand_ins import StandIn

TOKEN = "secret-prolific-token"
ROUTES = Map(
    Rule(f"/api/v1{path}", methods=[method], endpoint=name)
    for name, method, path in [
        ("create", "POST", "/studies/"),
        ("study", "GET", "/studies/<study_id>/"),
        ("patch", "PATCH", "/studies/<study_id>/"),
        ("transition", "POST", "/studies/<study_id>/transition/"),
        ("cost", "POST", "/study-cost-calculator/"),
        ("list", "GET", "/submissions/"),
        ("approve", "POST", "/submissions/bulk-approve/"),
        ("set_up_bonuses", "POST", "/submissions/bonus-payments/"),
        ("pay", "POST", "/bulk-bonus-payments/<bulk_id>/pay/"),
    ]
)
REQUIRED = "name description external_study_url prolific_id_option total_available_places estimated_completion_time"
SCREEN_OUT = "FIXED_SCREEN_OUT_PAYMENT"
TRANSITIONS = {("UNPUBLISHED", "PUBLISH"): "ACTIVE", ("ACTIVE", "PAUSE"): "PAUSED", ("PAUSED", "START"): "ACTIVE"}


def reply(body, status=200):
    return Response(json.dumps(body), status, mimetype="application/json")


def error(detail, status=400):
    return reply({"error": {"status": status, "error_code": 140007, "title": "Error", "detail": detail}}, status)


class Prolific(StandIn):
    def __init__(self):
        super().__init__()
        self.studies, self.submissions, self.bulks = {}, [], {}
        self.bonuses = []  # (ID, cents), as often as they were paid
        self.approving = []  # approval is asynchronous: `catch_up` carries it out
        self.has_funds = True
        self.has_custom_screening = True  # only some workspaces do

    @property
    def study(self):
        return list(self.studies.values())[-1]

    def submit(self, participant_id, status="AWAITING REVIEW", code=None):
        row = {"id": secrets.token_hex(12), "participant_id": participant_id, "status": status, "study_code": code}
        self.submissions.append(row)
        return row

    def link_for(self, participant_id):
        """Starts a submission, and fills in the study's URL."""
        session = self.submit(participant_id, "ACTIVE")["id"]
        values = {"PROLIFIC_PID": participant_id, "STUDY_ID": self.study["id"], "SESSION_ID": session}
        return re.sub(r"\{\{%(\w+)%\}\}", lambda found: values[found[1]], self.study["external_study_url"])

    def complete(self, code):
        [entry] = [entry for entry in self.study["completion_codes"] if entry["code"] == code]
        action = entry["actions"][0]
        status = {"REQUEST_RETURN": "RETURNED", SCREEN_OUT: "SCREENED OUT"}.get(action["action"], "AWAITING REVIEW")
        self.submissions[-1] |= {"study_code": code, "status": status}
        if status == "SCREENED OUT" and sum(row["status"] == status for row in self.submissions) >= action["slots"]:
            self.study["status"] = "PAUSED"

    def catch_up(self):
        for row in self.submissions:
            if row["id"] in self.approving and row["status"] == "AWAITING REVIEW":
                row["status"] = "APPROVED"

    def route(self, request):
        name, values = ROUTES.bind_to_environ(request).match()
        if request.headers.get("Authorization") != f"Token {TOKEN}":
            return name, lambda: reply({"detail": f"Invalid: {request.headers.get('Authorization')}"}, 401)
        if "study_id" in values and values["study_id"] not in self.studies:
            return name, lambda: error("Not found.", 404)
        return name, lambda: getattr(self, f"_{name}")(request.get_json(silent=True) or request.args, **values)

    def throttled(self):
        return error("Request was throttled.", 429)

    def broken(self):
        return Response("<h1>Bad gateway</h1>", 502)

    def _create(self, draft):
        if missing := [key for key in [*REQUIRED.split(), "reward", "completion_codes", "filters"] if key not in draft]:
            return error({key: ["This field is required."] for key in missing})
        if len(draft["name"]) > 255:
            return error({"name": ["Ensure this field has no more than 255 characters."]})
        codes = draft["completion_codes"]
        returns = [action for code in codes for action in code["actions"] if action["action"] == "REQUEST_RETURN"]
        if len({code["code"] for code in codes}) < len(codes) or not all(a.get("return_reason") for a in returns):
            return error(["The completion codes are not valid."])
        paid = [action for code in codes for action in code["actions"] if action["action"] == SCREEN_OUT]
        if len(paid) > self.has_custom_screening or not all(
            action["slots"] > 0 and 10 <= action["fixed_screen_out_reward"] < draft["reward"] for action in paid
        ):
            return error(["The screen-out payment is not valid."])
        study = draft | {"id": secrets.token_hex(12), "status": "UNPUBLISHED"}
        self.studies[study["id"]] = study
        return reply(study, 201)

    def _study(self, _, study_id):
        return reply(self.studies[study_id])

    def _patch(self, changes, study_id):
        if changes["total_available_places"] < self.studies[study_id]["total_available_places"]:
            return error("Places can only be increased.")
        self.studies[study_id] |= changes
        return reply(self.studies[study_id])

    def _transition(self, asked, study_id):
        study = self.studies[study_id]
        if (study["status"], asked["action"]) not in TRANSITIONS:
            return error(f"A study that is {study['status']} cannot {asked['action']}.")
        if asked["action"] == "PUBLISH" and not self.has_funds:
            return error("Insufficient funds.")
        study["status"] = TRANSITIONS[study["status"], asked["action"]]
        return reply(study)

    def _cost(self, asked):
        return reply({"total_cost": asked["reward"] * asked["total_available_places"] * 4 / 3})

    def _list(self, query):
        size, page = int(query.get("page_size", 20)), int(query.get("page", 1))
        rows = self.submissions[(page - 1) * size : page * size]
        if query.get("study") not in self.studies or (page > 1 and not rows):
            return error("Invalid page.", 404)
        following = f"{self.url}/api/v1/submissions/?page={page + 1}" if page * size < len(self.submissions) else None
        return reply({"results": rows, "_links": {"next": {"href": following}}})

    def _approve(self, asked):
        self.approving += asked["submission_ids"]
        return reply("The request to bulk approve has been made successfully.")

    def _set_up_bonuses(self, asked):
        lines = [line.split(",") for line in asked["csv_bonuses"].splitlines()]
        known = {row["participant_id"] for row in self.submissions}
        if asked["study_id"] not in self.studies or len(lines) > 200 or any(who not in known for who, _ in lines):
            return error("The bonuses are not valid.")
        bulk_id = secrets.token_hex(12)
        self.bulks[bulk_id] = [(who, int(100 * Decimal(amount))) for who, amount in lines]
        return reply({"id": bulk_id, "total_amount": sum(cents for _, cents in self.bulks[bulk_id]) * 4 / 3}, 201)

    def _pay(self, _, bulk_id):
        if not self.has_funds:
            return error("Insufficient funds.")
        self.bonuses += self.bulks[bulk_id]
        return reply("The request to pay has been made successfully.", 202)
