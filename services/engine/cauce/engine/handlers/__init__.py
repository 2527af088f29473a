"""One handler for each command. Importing this package registers them."""

from cauce.service.discovery import import_all

import_all(__name__, __path__)
