"""The words that stand for a missing value in a user's table."""

from fewtab.datasets.dataset import BLANKS

#: What Excel, LibreOffice and Google Sheets write where a formula failed. Excel translates them.
SPREADSHEET_ERRORS = {
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA"),
    *("#WERT!", "#BEZUG!", "#ZAHL!", "#NV"),  # German
    *("#VALEUR!", "#NOM?", "#NOMBRE!", "#NUL!"),  # French
    *("#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#¡NULO!", "#N/D"),  # Spanish
    *("#VALOR!", "#VALORE!", "#RIF!", "#NOME?", "#NÚM!"),  # Portuguese and Italian
    *("#DEEL/0!", "#WAARDE!", "#VERW!", "#NAAM?", "#GETAL!", "#N/B"),  # Dutch
    *(f"Err:{code}" for code in range(501, 541)),
}
#: These are missing in a column of any type.
NO_VALUE = BLANKS | SPREADSHEET_ERRORS
#: In a numeric column these also mean "missing". In a text column they may be levels.
NO_NUMBER = NO_VALUE | {"-", "--", "–", "—", ".", "None", "none", "NAN", "na", "<NA>", "NaT"}
