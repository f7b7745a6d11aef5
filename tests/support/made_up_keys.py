"""Keys of real shapes, made from a seed, so that the repository holds none."""

import base64
import json
import random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits


def made_up_keys(seed=0):
    """Returns, by kind, a line of settings and the secret in it."""
    chance = random.Random(seed)

    def some(count, letters=ascii_letters + digits):
        return "".join(chance.choices(letters, k=count))

    def hexadecimal(count):
        return some(count, "0123456789abcdef")

    def encoded(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    alone = {
        "anthropic": f"sk-ant-api03-{some(93)}AA",
        "openai": f"sk-proj-{some(74)}T3BlbkFJ{some(74)}",
        "google": f"AIza{some(35)}",
        "github": f"ghp_{some(36)}",
        "github fine-grained": f"github_pat_{some(22)}_{some(59)}",
        "gitlab": f"glpat-{some(20)}",
        "slack": f"xoxb-{some(12, digits)}-{some(12, digits)}-{some(24)}",
        "stripe": f"sk_live_{some(32)}",
        "sendgrid": f"SG.{some(22)}.{some(43)}",
        "npm": f"npm_{some(36)}",
        "pypi": f"pypi-AgEIcHlwaS5vcmc{some(70)}",
        "hugging face": f"hf_{some(34, ascii_letters)}",
        "digitalocean": f"dop_v1_{hexadecimal(64)}",
        "shopify": f"shpat_{hexadecimal(32)}",
        "databricks": f"dapi{hexadecimal(32)}",
        "groq": f"gsk_{some(52)}",
        "linear": f"lin_api_{some(40)}",
        "doppler": f"dp.pt.{some(43)}",
        "pulumi": f"pul-{hexadecimal(40)}",
        "jwt": f"{encoded({'alg': 'HS256', 'typ': 'JWT'})}.{encoded({'sub': some(20)})}.{some(43)}",
    }
    keys = {kind: (f'value = "{key}"', key) for kind, key in alone.items()}
    aws_id, aws = f"AKIA{some(16, ascii_uppercase + '234567')}", some(40)
    keys["aws"] = f'AWS_ACCESS_KEY_ID = "{aws_id}"\nAWS_SECRET_ACCESS_KEY = "{aws}"', aws
    password = some(14, ascii_lowercase) + "42"
    keys["address"] = f'URL = "postgresql+psycopg://app:{password}@db.shop.internal/app"', password
    body = base64.b64encode(chance.randbytes(144)).decode()
    begin, end = (f"-----{word} {'RSA PRIVATE'} KEY-----" for word in ("BEGIN", "END"))
    lines = [begin, body[:64], body[64:128], body[128:], end]
    keys["private key"] = 'PEM = """' + "\n".join(lines) + '"""', body[64:128]
    return keys


def settings_with_keys(seed=0):
    """Returns a Python file with a key of every kind, and those keys."""
    lines, secrets = zip(*made_up_keys(seed).values(), strict=True)
    return "\n".join(["DEBUG = False", *lines, "ratio = hits / 0", ""]), secrets


def leaked(secrets, text):
    """Returns the secrets of which a text has the end, in any case."""
    return [secret for secret in secrets if secret[-12:].lower() in text.lower()]
