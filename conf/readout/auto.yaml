# The total of auto's weights is the inverse of a penalty, and is chosen with them.
penalties: [1]
penalty: null
per_sample: false
