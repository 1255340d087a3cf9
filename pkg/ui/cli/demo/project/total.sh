# Prints the price of an order in cents: total.sh UNIT_PRICE COUNT DISCOUNT_PERCENT
price=$1
count=$2
discount=$3
echo $((price * count * (100 + discount) / 100))
