package metrics

// MaxLabelValues is how many models, and how many tools, get metrics under their own names. Later ones are counted together as "other".
const MaxLabelValues = 100
