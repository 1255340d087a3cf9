got=$(sh total.sh 250 4 10)
if [ "$got" != 900 ]; then
  echo "FAIL: 4 at 250 with 10% off is $got; want 900"
  exit 1
fi
echo ok
