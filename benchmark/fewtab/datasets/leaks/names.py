"""Guesses a column's role from its name. A name only supports the evidence of the values."""

import re

IDENTIFIER = {"id", "key", "uuid", "guid", "no", "nr", "mrn", "row"}
#: These words name an id only on their own, or after a word for a person or a record.
NUMBER = {"index", "number", "num"}
RECORD = {"order", "invoice", "record", "row", "serial", "account", "case", "ticket", "sample"}
PERSON = {"patient", "subject", "participant", "person", "user", "customer", "client", "student"}
PERSON |= {"employee", "household", "family", "respondent", "speaker", "donor", "animal", "player"}
PLACE = {"region", "zip", "zipcode", "postcode", "postal", "city", "town", "county", "country"}
PLACE |= {"state", "district", "suburb", "neighborhood", "neighbourhood", "province", "area"}
PLACE |= {"latitude", "longitude", "lat", "lon", "long", "lng", "municipality", "tract"}
PLACE |= {"borough", "canton", "prefecture", "village", "zone", "territory", "location"}
KIND = {"category", "type", "class", "brand", "kind", "genre"}
BIRTH = {"birth", "birthday", "birthdate", "born", "dob", "built"}
MEASURE = {"age", "area", "size", "weight", "height", "length", "temperature", "dose", "price"}
MOMENT = {"date", "datetime", "timestamp"}
PERIOD = {"day", "week", "month", "quarter", "year", "period", "step", "timestep", "time", "t"}


def words(name: object) -> list[str]:
    """Split a name into lower-case words.

    >>> words("patientID"), words("Visit date_2")
    (['patient', 'id'], ['visit', 'date'])
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def names_an_identifier(name: object) -> bool:
    """Say whether a name looks like an identifier's, such as `id`, `order_no` or `id_client`."""
    parts = words(name)
    if parts and parts[-1] in NUMBER:
        return len(parts) == 1 or parts[-2] in PERSON | RECORD
    return bool(parts) and (parts[-1] in IDENTIFIER or parts[0] == "id")


def names_a_person(name: object) -> bool:
    """Say whether a name such as `subject` or `patient_id` names people, unlike `patient_age`."""
    parts = [word.removesuffix("id") for word in words(name) if word not in IDENTIFIER | NUMBER]
    parts = [word for word in parts if word not in ("", "code", "name")]
    return "mrn" in words(name) or (bool(parts) and parts[-1] in PERSON)


def names_a_period(name: object) -> bool:
    """Say whether a name such as `week` or `day_number` counts time, unlike `day_of_week`."""
    parts = {*words(name)} - IDENTIFIER - NUMBER
    return bool(parts) and parts <= PERIOD | MOMENT
