// swift-tools-version:5.9
// Generate Sources/Palyra first, from the repository's root:
//   buf generate --template gen/swift/buf.gen.yaml
import PackageDescription

let package = Package(
    name: "Palyra",
    platforms: [.macOS(.v13), .iOS(.v16)],
    products: [.library(name: "Palyra", targets: ["Palyra"])],
    dependencies: [
        .package(url: "https://github.com/connectrpc/connect-swift.git", from: "1.0.0"),
        .package(url: "https://github.com/apple/swift-protobuf.git", from: "1.28.0"),
    ],
    targets: [
        .target(name: "Palyra", dependencies: [
            .product(name: "Connect", package: "connect-swift"),
            .product(name: "SwiftProtobuf", package: "swift-protobuf"),
        ]),
        .executableTarget(name: "Example", dependencies: ["Palyra", .product(name: "Connect", package: "connect-swift")]),
    ]
)
