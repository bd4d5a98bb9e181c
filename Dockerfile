# docker build --tag tenon .
FROM debian:12-slim AS build
WORKDIR /src
COPY tools/setup.sh tools/
RUN tools/setup.sh build && apt-get install --yes --no-install-recommends make ca-certificates
COPY . .
RUN make && tools/image_root.sh build/tenon /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["tenon"]
CMD ["--help"]
