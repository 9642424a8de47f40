"""A synthetic shop catalog, for the demo and the tests. Its brands are made up."""

import random
from typing import NamedTuple

# For each department: its brands, its variants, and what each category's products are called.
_DEPARTMENTS = {
    "Clothing": (
        "Northway, Lumen & Co, Fjordline, Marlowe, Oakridge",
        "size S, size M, size XL, slim fit, navy, black, olive, organic cotton, waterproof",
        {
            "Men>Shirts": "men's oxford shirt, men's flannel shirt, polo shirt for men, linen shirt",
            "Men>Shoes": "men's leather brogues, men's trail boots, loafers for men, canvas sneakers",
            "Women>Dresses": "wrap dress, maxi dress, floral sundress, evening gown",
            "Women>Shoes": "women's ankle boots, ballet flats, high heel pumps, canvas sneakers",
            "Accessories": "wool scarf, leather belt, baseball cap, knitted gloves",
        },
    ),
    "Electronics": (
        "Voltix, Kestrel, Novawave, Hikari, Pixelon",
        "black, silver, USB-C, wireless, Bluetooth 5.3, 2nd gen, refurbished, Pro, Mini",
        {
            "Audio>Headphones": "noise cancelling headphones, in-ear earbuds, gaming headset, over-ear monitors",
            "Audio>Speakers": "portable speaker, soundbar, bookshelf speaker pair, subwoofer",
            "Computers>Laptops": '14" laptop 16GB RAM, gaming notebook, ultrabook 512GB SSD',
            "Computers>Mice, Keyboards": "ergonomic mouse, mechanical keyboard, trackball, gaming mouse",
            "Computers>Monitors": '27" 4K monitor, curved gaming display, portable monitor',
            "Phones>Cases": "phone case, leather wallet cover, shockproof bumper",
            "Phones>Chargers": "30W wall charger, power bank 10000mAh, charging cable 2m, car charger",
        },
    ),
    "Home & Garden": (
        "Hearthstone Home, Oakridge, Casa Verde, Brightnest, Tamarind",
        "set of 2, large, small, stainless steel, cast iron, bamboo, white, black, 28 cm",
        {
            "Kitchen>Cookware": 'non-stick frying pan, 12" skillet, stock pot, dutch oven, wok',
            "Kitchen>Coffee & Tea": "french press, espresso maker, teapot with infuser, coffee grinder",
            "Furniture>Chairs": "dining chair, office chair, bar stool, folding chair",
            "Furniture>Tables": "coffee table, standing desk, bedside table, dining table",
            "Garden>Tools": "pruning shears, garden hose, hand trowel, leaf rake, gardening gloves",
            "Garden>Pest Control": "mouse trap, slug barrier, fly screen, ant bait",
        },
    ),
    "Groceries": (
        "Golden Acre, Tamarind, Bella Terra, Morning Mill",
        "500 g, 1 kg, pack of 6, organic, family size, sugar free, fair trade",
        {
            "Drinks>Coffee": "ground coffee, espresso beans, instant coffee, decaf capsules",
            "Drinks>Juice": "apple juice, orange juice, berry smoothie",
            "Snacks": "salted crisps, dark chocolate bar, apple chips, roasted almonds, coffee biscuits",
        },
    ),
    "Sports": (
        "Fjordline, Kestrel, Apex Trail, Stridewell",
        "lightweight, waterproof, junior, Pro, red, black, size M",
        {
            "Camping": "2-person tent, sleeping bag, camp stove, folding chair, head torch",
            "Cycling": "bike helmet, floor pump, inner tube, cycling gloves",
            "Team Sports": "baseball bat, football, basketball hoop, goalkeeper gloves",
        },
    ),
}
_SALES_TALK = ["", "", "", "", "New", "Sale", "Premium", "Classic"]
_MISFILED_SHARE, _MISTYPED_SHARE, _VAGUE_SHARE = 0.02, 0.15, 0.08


class Product(NamedTuple):
    sku: str
    title: str
    category: str


def sample_catalog(rows: int, seed: int = 0) -> list[Product]:
    """With a real catalog's faults: uneven categories, typing errors, vague titles, some misfiled rows."""
    chance = random.Random(seed)
    shelves = [(department, shelf) for department, (_, _, shelves) in _DEPARTMENTS.items() for shelf in shelves]
    popularity = [1 + at * 7 % 5 for at in range(len(shelves))]
    products = []
    for number, (department, shelf) in enumerate(chance.choices(shelves, popularity, k=rows)):
        brands, variants, names = _DEPARTMENTS[department]
        name = chance.choice(names[shelf].split(", "))
        if chance.random() < _MISTYPED_SHARE:
            at = chance.randrange(len(name))
            name = name[:at] + name[at + 1 :]
        elif chance.random() < _VAGUE_SHARE:
            name = chance.choice(["gift set", "bundle", "essentials", "starter kit"])
        code = f"{chance.choice('ABKMRX')}{chance.randrange(10, 999)}" * (chance.random() < 0.5)
        words = [chance.choice(_SALES_TALK), chance.choice(brands.split(", ")), code, name]
        title = (
            " ".join(filter(None, words)) + ", " + ", ".join(chance.sample(variants.split(", "), chance.randint(1, 2)))
        )
        if chance.random() < _MISFILED_SHARE:
            shelf = chance.choice(list(names))
        products.append(Product(f"{seed}-{number:06}", title, f"{department}>{shelf}"))
    return products
