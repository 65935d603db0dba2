apiVersion: rollcall/v1
kind: ImageStream
metadata: {name: checkout}
spec:
  tags:
    # 1.4 went out first. This one fails its check on the canary, and is turned back.
    # Move the tag to 1.6 and resume the triggers of checkout, to see a fix go out.
    stable: {ref: "registry.example.test/shop/checkout:1.5-broken"}
