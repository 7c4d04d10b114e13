"""What a column's name suggests. A name only ever adds to what the values show."""

import re

IDENTIFIER = {"id", "key", "uuid", "guid", "index", "no", "nr", "number"}
PERSON = {"patient", "subject", "participant", "person", "user", "customer", "client", "student"}
PERSON |= {"employee", "household", "family", "respondent", "speaker", "donor", "animal", "player"}
PLACE = {"region", "zip", "zipcode", "postcode", "postal", "city", "town", "county", "country"}
PLACE |= {"state", "district", "suburb", "neighborhood", "neighbourhood", "province", "area"}
PLACE |= {"latitude", "longitude", "lat", "lon", "long", "lng", "municipality", "tract"}
BIRTH = {"birth", "birthday", "birthdate", "born", "dob", "built"}
MEASURE = {"age", "area", "size", "weight", "height", "length", "temperature", "dose", "price"}
MOMENT = {"date", "datetime", "timestamp"}
PERIOD = {"day", "week", "month", "quarter", "year", "period", "step", "timestep"}


def words(name: object) -> list[str]:
    """Split a name into lower-case words.

    >>> words("patientID"), words("Visit date_2")
    (['patient', 'id'], ['visit', 'date'])
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def names_an_identifier(name: object) -> bool:
    """Say whether a name such as `id`, `order_no` or `id_client` numbers things."""
    parts = words(name)
    return bool(parts) and (parts[-1] in IDENTIFIER or parts[0] == "id")


def names_a_person(name: object) -> bool:
    """Say whether a name such as `subject` or `patient_id` names people, unlike `patient_age`."""
    parts = {word.removesuffix("id") for word in words(name)} - IDENTIFIER - {"", "code", "name"}
    return len(parts) == 1 and parts <= PERSON
