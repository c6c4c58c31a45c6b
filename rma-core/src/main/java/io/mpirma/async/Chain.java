package io.mpirma.async;

import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A linked list whose nodes are known to their owners, so that any leaves it in constant time. */
final class Chain<E extends @NonNull Object> {
  /** An element's place. */
  static final class Node<E extends @NonNull Object> {
    private final E element;
    private @Nullable Chain<E> chain;
    private @Nullable Node<E> previous;
    private @Nullable Node<E> next;

    private Node(E element, Chain<E> chain) {
      this.element = element;
      this.chain = chain;
    }

    /** Returns whether that has emptied its list. A second call does nothing. */
    boolean remove() {
      Chain<E> list = chain;
      if (list == null) {
        return false;
      }
      if (previous == null) {
        list.first = next;
      } else {
        previous.next = next;
      }
      if (next == null) {
        list.last = previous;
      } else {
        next.previous = previous;
      }
      chain = null;
      previous = null;
      next = null;
      return list.first == null;
    }
  }

  private @Nullable Node<E> first;
  private @Nullable Node<E> last;

  Node<E> add(E element) {
    Node<E> node = new Node<>(element, this);
    node.previous = last;
    if (last == null) {
      first = node;
    } else {
      last.next = node;
    }
    last = node;
    return node;
  }

  @Nullable E first() {
    return first == null ? null : first.element;
  }

  List<E> toList() {
    List<E> all = new ArrayList<>();
    for (Node<E> node = first; node != null; node = node.next) {
      all.add(node.element);
    }
    return all;
  }
}
