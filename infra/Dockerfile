FROM node:22-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build:fast
RUN npm ci --ignore-scripts --omit=dev --workspaces=false

FROM node:22-slim
WORKDIR /app
COPY --from=build /source/node_modules node_modules
COPY --from=build /source/package.json ./
COPY --from=build /source/dist dist
ENV NODE_ENV=production HOST=0.0.0.0
USER node
EXPOSE 7420
ENTRYPOINT ["node", "dist/cli.js"]
CMD ["api"]
