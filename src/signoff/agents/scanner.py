"""The secret scanner for what an agent wrote."""

from signoff.code.redaction import Redactor

LoginScanner = Redactor
