// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.26;

/// The part of an ERC-20 token with ERC-3009, such as USDC, that the escrow uses.
interface Token {
    function balanceOf(address account) external view returns (uint256);

    function transfer(address to, uint256 value) external returns (bool);

    function receiveWithAuthorization(
        address from,
        address to,
        uint256 value,
        uint256 validAfter,
        uint256 validBefore,
        bytes32 nonce,
        uint8 v,
        bytes32 r,
        bytes32 s
    ) external;
}

/// Locks tokens until one of two endings: the payer releases them to the named payee before the
/// deadline, or anyone returns them to the payer from the deadline on. There is no administrator,
/// fee or upgrade. THIS CONTRACT HAS NOT BEEN AUDITED.
contract Escrow {
    struct Terms {
        /// The hash of whatever the parties agreed. It only tells one deposit from another.
        bytes32 agreement;
        Token token;
        address payer;
        address payee;
        uint256 amount;
        uint256 deadline;
    }

    enum State {
        Unfunded,
        Funded,
        Released,
        Refunded
    }

    /// By the hash of the terms, so no deposit can be ended on other terms than it was made on.
    mapping(bytes32 id => State) public stateOf;

    event Funded(bytes32 indexed id, Terms terms);
    event Released(bytes32 indexed id);
    event Refunded(bytes32 indexed id);

    error WrongState(State state);
    error BadPayee();
    error NotThePayer();
    error DeadlinePassed();
    error DeadlineNotReached();
    error TransferFailed();

    /// Takes the deposit with the payer's ERC-3009 authorization, so the escrow never has an allowance.
    /// The authorization's nonce is the deposit's id, so it is good for these terms alone, and once.
    function fund(Terms calldata terms, uint8 v, bytes32 r, bytes32 s) external {
        require(terms.payee != address(0) && terms.payee != address(this), BadPayee());
        require(block.timestamp < terms.deadline, DeadlinePassed());
        bytes32 id = advance(terms, State.Unfunded, State.Funded);
        emit Funded(id, terms);

        uint256 before = terms.token.balanceOf(address(this));
        terms.token.receiveWithAuthorization(terms.payer, address(this), terms.amount, 0, terms.deadline, id, v, r, s);
        // A token that keeps a fee would leave this deposit to be paid out of the others.
        require(terms.token.balanceOf(address(this)) == before + terms.amount, TransferFailed());
    }

    function release(Terms calldata terms) external {
        require(msg.sender == terms.payer, NotThePayer());
        require(block.timestamp < terms.deadline, DeadlinePassed());
        emit Released(advance(terms, State.Funded, State.Released));
        require(terms.token.transfer(terms.payee, terms.amount), TransferFailed());
    }

    function refund(Terms calldata terms) external {
        require(block.timestamp >= terms.deadline, DeadlineNotReached());
        emit Refunded(advance(terms, State.Funded, State.Refunded));
        require(terms.token.transfer(terms.payer, terms.amount), TransferFailed());
    }

    /// Runs before any call to the token, so a token that calls back finds the step already taken.
    function advance(Terms calldata terms, State from, State to) private returns (bytes32 id) {
        id = keccak256(abi.encode(terms));
        require(stateOf[id] == from, WrongState(stateOf[id]));
        stateOf[id] = to;
    }
}
