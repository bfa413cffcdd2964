"""The systems that repairs are sorted into."""

# Inspections and seasonal tyre changes, which stay out of the grid.
MANDATORY = "mandatory"
SYSTEMS = {
    "brakes": "Brakes",
    "suspension_steering": "Suspension and steering",
    "exhaust": "Exhaust",
    "engine_transmission": "Engine and transmission",
    "electrical": "Electrical",
    "air_conditioning": "Air conditioning",
    "wheels_tyres": "Wheels and tyres",
    "body": "Body",
    "fuel_adblue": "Fuel and AdBlue",
    "fluids": "Fluids",
    "accidents_towing": "Accidents and towing",
    "other": "Other",
    MANDATORY: "Inspections and seasonal tyres",
}
