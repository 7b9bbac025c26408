"""The values that steps take and give: datasets, images, labels, tables and descriptions of figures."""
