# From the root of the checkout: docker build --file deploy/Dockerfile --tag swim-ems .
ARG NODE_IMAGE=node:26-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${NODE_IMAGE}
WORKDIR /opt/swim-ems
COPY --from=build /build/package.json /build/LICENSE ./
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/config config
COPY --from=build /build/dist dist
RUN chmod +x dist/apps/cli/main.js && ln -s /opt/swim-ems/dist/apps/cli/main.js /usr/local/bin/swim-ems
RUN install -d -o 1000 -g 1000 /var/lib/swim-ems
# A number, so that Kubernetes can see that it is not root.
USER 1000:1000
WORKDIR /var/lib/swim-ems
EXPOSE 5671 8443 9090
ENTRYPOINT ["swim-ems"]
CMD ["--help"]
