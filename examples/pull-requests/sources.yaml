github:
  scheme: github
  secret: a-secret-for-this-example-only
  eventType: github.${{ headers["x-github-event"] }}
  eventKey: ${{ body.repository.full_name }}#${{ body.number }}
