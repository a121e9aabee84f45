# A leader and a warm standby, on a Kafka and a Redis that you run. Change the addresses, and
# make the three Secrets first.
replicas: 2
kafka:
  brokers: [kafka.kafka.svc:9093]
  accountSecret: reckon-kafka
  caSecret: reckon-kafka-ca
redis:
  url: redis://redis.redis.svc:6379/0
  passwordSecret: reckon-redis
