"""Harmonised pairs on goods, houses, budgets and work."""

import numpy as np
from pandas import DataFrame

from fewtab.datasets.catalogue.harmonised.recipes import (
    Columns,
    Values,
    exp,
    is_in,
    log,
    only,
    pair,
    positive,
    within,
    z,
)

SQUARE_FEET_PER_ACRE = 43_560
BODIES = "(SUV|Pick-up|Wagon|Van|minivan|Two Seater|Minicompact|Subcompact|Compact|Midsize|Large)"


def _burning_fuel(cars: DataFrame) -> DataFrame:
    return cars[~cars.fuel_usage.isin(["EL", "H"])]


@pair("openintro_epa2012", "ISLR_Auto", family="cars")
def car_mpg(old: DataFrame, new: DataFrame) -> Columns:
    old = _burning_fuel(old)
    makers = dict.fromkeys(["GMX", "FMX", "CRX", "RII", "TVP"], "america") | dict.fromkeys(
        ["TYX", "HNX", "NSX", "HYX", "KMX", "FJX", "TKX", "MTX", "DSX", "SKX"], "asia"
    )
    origins = {1: "america", 2: "europe", 3: "asia"}
    shared = {
        "cylinders": (old.no_cylinders, new.cylinders),
        "litres": (old.engine_displacement, new.displacement * 0.016387),
        "origin": (old.mfr_code.map(makers).fillna("europe"), new.origin.map(origins)),
    }
    own = (
        only(old, "air_aspir_method_desc transmission no_gears drive_sys fuel_usage"),
        only(new, "horsepower weight acceleration year"),
    )
    return Columns((old.comb_mpg, new.mpg), shared, own)


@pair("openintro_epa2012", "openintro_epa2021", family="cars")
def car_drive(old: DataFrame, new: DataFrame) -> Columns:
    """A car's class names its drive, so only its body is kept. A model's trims are one group."""

    def columns(cars: DataFrame) -> dict[str, Values]:
        drives = {"F": "front", "R": "rear", "A": "all", "4": "all", "P": "all"}
        boosted = cars.air_aspir_method_desc != "Naturally Aspirated"
        return {
            "drive": cars.drive_sys.map(drives),
            "cylinders": cars.no_cylinders,
            "litres": cars.engine_displacement,
            "gears": cars.no_gears,
            "mpg": cars.comb_mpg,
            "body": cars["class"].str.extract(BODIES)[0].fillna("Special"),
            "boosted": is_in(boosted, True),
        }

    old = _burning_fuel(old)
    before, after = columns(old), columns(new)
    shared = {name: (before[name], after[name]) for name in before}
    own = only(old, "fuel_usage guzzler"), only(new, "transmission trans_lockup mfr_code")
    model = (new.division + " " + new.carline).rename("model")
    return Columns(shared.pop("drive"), shared, own, group=model)


@pair("ggplot2_diamonds", "Stat2Data_Diamonds", family="diamond prices")
def diamonds_web(old: DataFrame, new: DataFrame) -> Columns:
    shared = {
        "carat": (old.carat, new.Carat),
        "colour": (old.color, new.Color),
        "clarity": (old.clarity, new.Clarity.replace({"SI3": "I1"})),
        "depth": (old.depth, new.Depth),
    }
    own = only(old, "cut table x z"), only(new, "")
    return Columns((log(old.price), log(new.TotalPrice)), shared, own)


@pair("ggplot2_diamonds", "Ecdat_Diamond", family="diamond prices")
def diamonds_singapore(old: DataFrame, new: DataFrame) -> Columns:
    """A US dollar is taken to be 1.72 Singapore dollars, about its rate in 2000."""
    shared = {
        "carat": (old.carat, new.carat),
        "colour": (old.color, new.colour),
        "clarity": (old.clarity, new.clarity),
    }
    own = only(old, "cut depth table x z"), only(new, "certification")
    return Columns((log(old.price), log(new.price / 1.72)), shared, own)


@pair("openintro_ames", "Stat2Data_GrinnellHouses", family="housing")
def grinnell(old: DataFrame, new: DataFrame) -> Columns:
    """Only the first sale of each address is kept."""
    new = new[~new.Address.str.strip().duplicated()]
    baths = old.Full_Bath + old.Bsmt_Full_Bath.fillna(0) + old.Half_Bath / 2
    shared = {
        "sqft": (old.area, new.SquareFeet),
        "bedrooms": (old.Bedroom_AbvGr, new.Bedrooms.replace(0, np.nan)),
        "baths": (baths, new.Baths.replace(0, np.nan)),
        "lot_acres": (old.Lot_Area / SQUARE_FEET_PER_ACRE, new.LotSize),
        "year_built": (old.Year_Built, new.YearBuilt),
        "year_sold": (old.Yr_Sold, new.YearSold),
        "month_sold": (old.Mo_Sold, new.MonthSold),
    }
    quality = "Overall_Qual Overall_Cond Garage_Cars Total_Bsmt_SF Fireplaces Central_Air"
    own = only(old, f"{quality} Neighborhood"), only(new, "DaySold")
    return Columns((log(old.price), log(new.SalePrice)), shared, own)


@pair("Stat2Data_GrinnellHouses", "wooldridge_hprice3", family="housing")
def north_andover(old: DataFrame, new: DataFrame) -> Columns:
    shared = {
        "sqft": (old.SquareFeet, new.area),
        "baths": (old.Baths.replace(0, np.nan), new.baths),
        "lot_acres": (old.LotSize, new.land / SQUARE_FEET_PER_ACRE),
        "age": ((old.YearSold - old.YearBuilt).clip(lower=0), new.age),
    }
    own = only(old, "Bedrooms YearSold MonthSold"), only(new, "rooms nbh cbd inst dist y81")
    return Columns((log(old.SalePrice), log(new.price)), shared, own)


@pair("Ecdat_BudgetFood", "Ecdat_VietNamH", family="budgets")
def food_share(old: DataFrame, new: DataFrame) -> Columns:
    """We count the three largest sizes of town as urban."""
    shared = {
        "age": (old.age, new.age),
        "female_head": (is_in(old.sex, "woman"), is_in(new.sex, "female")),
        "size": (old["size"], new.hhsize),
        "log_spending_z": (z(log(old.totexp)), z(new.lntotal)),
        "urban": (within(old.town, low=3), is_in(new.urban, "yes")),
    }
    own = only(old, ""), only(new, "educyr farm")
    return Columns((old.wfood, exp(new.lnrlfood - new.lntotal)), shared, own)


@pair("Ecdat_BudgetUK", "Ecdat_Tobacco", family="budgets")
def alcohol_share(old: DataFrame, new: DataFrame) -> Columns:
    shared = {
        "children": (old.children, new.nkids + new.nkids2),
        "log_spending_z": (z(log(old.totexp)), z(new.lnx)),
        "age_z": (z(old.age), z(new.age)),
    }
    own = only(old, "income"), only(new, "occupation region nadults stobacco")
    return Columns((positive(old.walc), positive(new.salcohol)), shared, own)


@pair("Ecdat_Wages", "wooldridge_fringe", family="labour")
def union(old: DataFrame, new: DataFrame) -> Columns:
    """The old table has seven years of each person, of which 1977 is kept."""
    old = old[old.rownames % 7 == 2]
    shared = {
        "experience": (old["exp"], new.exper),
        "educ": (old.ed, new.educ),
        "female": (is_in(old.sex, "female"), is_in(new.male, 0)),
        "married": (is_in(old.married, "yes"), is_in(new.married, 1)),
        "south": (is_in(old.south, "yes"), is_in(new.south, 1)),
        "white": (is_in(old.black, "no"), is_in(new.white, 1)),
        "blue_collar": (is_in(old.bluecol, "yes"), is_in(new.office, 0)),
        "log_wage_z": (z(old.lwage), z(log(new.hrearn))),
    }
    own = (
        only(old, "wks ind smsa"),
        only(new, "tenure depends annhrs hrbens pension insur vacdays sicklve"),
    )
    return Columns((is_in(old["union"], "yes"), is_in(new["union"], 1)), shared, own)


@pair("AER_CPSSW8", "carData_SLID", family="labour")
def canada_wage(old: DataFrame, new: DataFrame) -> Columns:
    shared = {
        "age": (old.age, new.age),
        "female": (is_in(old.gender, "female"), is_in(new.sex, "Female")),
        "educ": (old.education, new.education),
    }
    own = only(old, "region"), only(new, "language")
    return Columns((log(old.earnings), log(new.wages)), shared, own)


@pair("modeldata_credit_data", "AER_CreditCard", family="household finance")
def home_owner(old: DataFrame, new: DataFrame) -> Columns:
    """The old table's assets and debt would give the target away."""
    old = old[old.Home != "ignore"]
    shared = {
        "age": (old.Age, new.age.where(new.age >= 18).round()),
        "log_income_z": (z(log(old.Income)), z(log(new.income))),
        "self_employed": (is_in(old.Job, "freelance"), is_in(new.selfemp, "yes")),
    }
    own = (
        only(old, "Seniority Marital Records Amount Price"),
        only(new, "reports dependents months majorcards active card"),
    )
    return Columns((is_in(old.Home, "owner"), is_in(new.owner, "yes")), shared, own)
