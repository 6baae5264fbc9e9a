# Needs the Secret `tickwright` and your own image: see docs/production.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - api.yaml
  - worker.yaml
  - scaling.yaml

images:
  - { name: tickwright, newName: registry.example.com/tickwright, newTag: 0.1.0 }

# Every process of a store takes the same settings.
configMapGenerator:
  - name: tickwright
    literals:
      - HOST=0.0.0.0
      - TICKWRIGHT_PUBLIC_URL=https://tickwright.example.com
      - TICKWRIGHT_SHUTDOWN_GRACE=1h
