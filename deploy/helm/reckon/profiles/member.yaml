# The connector of one member of a federation, and a standby. Change the name and the address, and
# make the three Secrets first: see docs/federation.md.
cluster: east
replicas: 2
federation:
  hubSecret: reckon-hub
kafka:
  brokers: [kafka.example.com:9093]
  accountSecret: reckon-kafka
  caSecret: reckon-kafka-ca
rights:
  member: true
web:
  enabled: false # The page needs every stream of the log, and a member may read only its own.
