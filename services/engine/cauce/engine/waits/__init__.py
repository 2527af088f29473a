"""Each kind of wait, from its opening to its end. Importing this package registers them."""

from cauce.service.discovery import import_all

import_all(__name__, __path__)
